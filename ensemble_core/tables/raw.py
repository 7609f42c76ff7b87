"""A raw table, whose rows and column names are known but whose types are not."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables.names import folded
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.values.text import Spelling


@dataclass(frozen=True)
class Cells:
    # The frame holds text, or the source's own numbers, booleans and dates.
    frame: pl.DataFrame
    warnings: tuple[Notice, ...] = ()
    # This is false if the source gave no names, so only the order of the columns counts.
    named: bool = True
    # In these columns "1" is a string, as in JSON, and not a written number, as in CSV.
    strings: frozenset[str] = frozenset()
    # These columns held a spreadsheet's lengths of time, which are now seconds.
    durations: frozenset[str] = frozenset()
    # The rows lay under a header, as on a sheet, so one person's conventions hold for them all.
    is_grid: bool = False
    separator: str | None = None
    sheets: tuple[str, ...] = ()  # A workbook lists the sheet that was read, and then the others.
    # Several values in the file show these conventions.
    shown_decimal: str | None = None
    shown_dayfirst: bool | None = None
    # The user stated these settings.
    decimal: str | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] = ()
    types: dict[str, ColumnType] = field(default_factory=dict)
    # This is how the whole file spells each of a model's columns, by the model's name for it.
    spellings: dict[str, Spelling] | None = None

    @property
    def rows(self) -> int:
        return self.frame.height

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        """Map names to series. The series are unnamed, since polars reads ^x$ as a pattern."""
        return {series.name: series.alias("") for series in self.frame.get_columns()}

    def warned(self, notices: list[Notice]) -> "Cells":
        return replace(self, warnings=(*notices, *self.warnings))

    def missing_in(self, name: str) -> tuple[str, ...]:
        """Return the values that the user declared missing in this column, now or at training."""
        known = (self.spellings or {}).get(name)
        values = set(known.missing if known else ())
        for entry in self.missing:
            if (value := own_value(entry, name)) or not names_a_column(entry):
                values.add(value or entry)
        return tuple(sorted(values))


def names_a_column(entry: str) -> bool:
    """Tell the `missing` entry `hours:9999` from `9999` and from `00:00`."""
    return ":" in entry and entry[0].isalpha()


def own_value(entry: str, name: str) -> str:
    start = len(name) + 1
    return entry[start:].strip() if folded(entry[:start]) == folded(f"{name}:") else ""


def usual_mark(decimal: str | None, separator: str | None) -> str | None:
    """Return the expected decimal mark, or None beside semicolons, where either is likely."""
    return decimal or (None if separator == ";" else ".")


def no_rows() -> InputError:
    return InputError("The table is empty; it needs at least one row of values.")
