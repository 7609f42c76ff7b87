"""A raw table, whose rows and column names are known but whose types are not."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from ensemble_core.errors import InputError, Notice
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
    separator: str | None = None
    # The user stated these settings, or the source itself shows them.
    decimal: str | None = None
    dayfirst: bool | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.frame.height

    @cached_property
    def columns(self) -> dict[str, pl.Series]:
        """Map names to series. The series are unnamed, since polars reads ^x$ as a pattern."""
        return {series.name: series.alias("") for series in self.frame.get_columns()}

    def warned(self, notices: list[Notice]) -> "Cells":
        return replace(self, warnings=(*notices, *self.warnings))

    def spelling(self, saved: Spelling) -> Spelling:
        """Adapt a spelling that was saved at training to this file's conventions."""
        if self.decimal:
            saved = replace(saved, thousands="," if self.decimal == "." else ".")
        if self.dayfirst is not None:
            saved = replace(saved, dayfirst=self.dayfirst)
        return saved


def usual_mark(decimal: str | None, separator: str | None) -> str | None:
    """Return the expected decimal mark, or None beside semicolons, where either is likely."""
    return decimal or (None if separator == ";" else ".")


def no_rows() -> InputError:
    return InputError("The table is empty; it needs at least one row of values.")
