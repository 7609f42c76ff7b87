"""Results go to standard output, and progress and warnings to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from io import TextIOWrapper
from typing import Any, TextIO

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from foldstack.cli.client import in_command_terms
from foldstack.cli.text import printable


def _console(file: TextIO) -> Console:
    if isinstance(file, TextIOWrapper):
        file.reconfigure(errors="backslashreplace")  # Its encoding may lack a name's letters.
    width = None if file.isatty() else 10_000  # Lines in a pipe are never wrapped.
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


out, err = _console(sys.stdout), _console(sys.stderr)


def result(value: Any, as_json: bool, view: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(value, indent=2))
    else:
        view(value)


def say(line: str, style: str = "") -> None:
    out.print(Text(printable(line), style), soft_wrap=True)


def note(line: str, style: str = "dim") -> None:
    err.print(Text(printable(line), style), soft_wrap=True)


def warn(warnings: Iterable[dict[str, Any]]) -> None:
    for warning in warnings:
        note(f"Warning: {in_command_terms(warning['message'])}", "yellow")


def text_column(title: str) -> Column:
    return Column(title, overflow="fold")


def unwrapped_column(title: str) -> Column:
    """Make a column for values that users copy, such as ids."""
    return Column(title, no_wrap=True)


def number_column(title: str) -> Column:
    return Column(title, justify="right", no_wrap=True)


def table(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    out.print(grid)


def bar(detail: progress.ProgressColumn) -> progress.Progress:
    """Make a progress bar, which shows only on a terminal and only while it runs."""
    label = Column(no_wrap=True, overflow="ellipsis", width=36)
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False, table_column=label),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        detail,
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not err.is_terminal,
    )
