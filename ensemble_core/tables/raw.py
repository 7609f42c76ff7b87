"""A table as it was found: rows and names are settled, types are not."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.values.text import Spelling


@dataclass(frozen=True)
class Cells:
    # Text, or the source's own numbers, booleans and dates.
    frame: pl.DataFrame
    warnings: tuple[Notice, ...] = ()
    # False when the source gave no names, so that only the order of the columns counts.
    named: bool = True
    # The columns in which "1" is a string, as in JSON, and not how a number is written, as in CSV.
    strings: frozenset[str] = frozenset()
    separator: str | None = None
    # What the user stated, or the source itself shows.
    decimal: str | None = None
    dayfirst: bool | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.frame.height

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        """By name. The series have none, since polars takes a name such as ^x$ for a pattern."""
        return {series.name: series.alias("") for series in self.frame.get_columns()}

    def warned(self, notices: list[Notice]) -> "Cells":
        return replace(self, warnings=(*notices, *self.warnings))

    def spelling(self, saved: Spelling) -> Spelling:
        """A spelling saved at training, adapted to the dialect of this file."""
        if self.decimal:
            saved = replace(saved, thousands="," if self.decimal == "." else ".")
        if self.dayfirst is not None:
            saved = replace(saved, dayfirst=self.dayfirst)
        return saved


def usual_mark(decimal: str | None, separator: str | None) -> str | None:
    """The decimal mark to expect. Beside semicolons, either is likely."""
    return decimal or (None if separator == ";" else ".")


def no_rows() -> InputError:
    return InputError("The table is empty; it needs at least one row of values.")
