"""Progress on standard error, and the formats of text and numbers in a terminal."""

import math

from rich import progress
from rich.console import Console
from rich.table import Column
from rich.text import Text


class Display:
    def __init__(self, is_shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not is_shown, emoji=False, highlight=False)

    def note(self, line: str) -> None:
        self._console.print(Text(printable(line), "dim"), soft_wrap=True)

    def bar(self, detail: progress.ProgressColumn) -> progress.Progress:
        """Make a progress bar, which shows only in a terminal or a notebook while it runs."""
        console = self._console
        label = Column(no_wrap=True, overflow="ellipsis", width=36)
        return progress.Progress(
            progress.TextColumn("{task.description}", markup=False, table_column=label),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            detail,
            console=console,
            transient=True,
            redirect_stdout=False,
            disable=console.quiet or not (console.is_terminal or console.is_jupyter),
        )


def printable(value: object) -> str:
    """Escape control characters, so that users' text cannot control the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def number(value: float | None) -> str:
    """Show four significant digits, but keep every digit before the point."""
    if value is None:
        return "-"
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"
