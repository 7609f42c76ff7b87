"""A table as it was found: rows and names are settled, types are not."""

from dataclasses import dataclass, field, replace

import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.values.spelling import Spelling


@dataclass(frozen=True)
class Cells:
    # Text, or the source's own numbers, booleans and dates.
    frame: pl.DataFrame
    warnings: tuple[Notice, ...] = ()
    # False when the source gave no names, so that only the order of the columns counts.
    named: bool = True
    # False for CSV and sheets, where "1" is how a number is written. In JSON it is a string.
    has_strings: bool = True
    separator: str | None = None
    # What the user stated, or the source itself shows.
    decimal: str | None = None
    dayfirst: bool | None = None
    types: dict[str, ColumnType] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.frame.height

    def warned(self, notices: list[Notice]) -> "Cells":
        return replace(self, warnings=(*notices, *self.warnings))

    def spelling(self, saved: Spelling) -> Spelling:
        """A spelling saved at training, adapted to the dialect of this file."""
        if self.decimal:
            saved = replace(saved, thousands="," if self.decimal == "." else ".")
        if self.dayfirst is not None:
            saved = replace(saved, dayfirst=self.dayfirst)
        return saved
