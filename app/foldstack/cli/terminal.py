"""Results go to standard output, and progress and warnings to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from io import TextIOWrapper
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from foldstack.cli.errors import in_command_terms
from foldstack.client.progress import printable


def _console(file: TextIO) -> Console:
    if isinstance(file, TextIOWrapper):
        file.reconfigure(errors="backslashreplace")  # Its encoding may lack a name's letters.
    width = None if file.isatty() else 10_000  # Lines in a pipe are never wrapped.
    return Console(file=file, width=width, markup=False, emoji=False, highlight=False)


out, err = _console(sys.stdout), _console(sys.stderr)

# These make a table's columns. A value that users copy, such as an id, is never wrapped.
folded = partial(Column, overflow="fold")
unwrapped = partial(Column, no_wrap=True)
numeric = partial(Column, justify="right", no_wrap=True)


def result(value: Any, as_json: bool, view: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(value, indent=2))
    else:
        view(value)


def say(line: str, style: str = "") -> None:
    out.print(Text(printable(line), style), soft_wrap=True)


def note(line: str, style: str = "dim") -> None:
    err.print(Text(printable(line), style), soft_wrap=True)


def warn(warnings: Iterable[Mapping[str, Any]]) -> None:
    for warning in warnings:
        note(f"Warning: {in_command_terms(warning['message'])}", "yellow")


def table(columns: Sequence[Column], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    out.print(grid)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
