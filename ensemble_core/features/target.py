"""The column to predict: its labels as they were written, and as numbers."""

import contextlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats, Label
from ensemble_core.errors import InputError
from ensemble_core.phrases import counted, quote, quote_some
from ensemble_core.stored import Stored
from ensemble_core.tables.known import Known, KnownColumn
from ensemble_core.tables.limits import MAX_CLASSES
from ensemble_core.tables.missing import without_declared
from ensemble_core.tables.names import match_names
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.settling import settled
from ensemble_core.tables.table import Column, Table, as_json
from ensemble_core.tables.values.distinct import read_each
from ensemble_core.tables.values.labels import Labels, type_of_labels
from ensemble_core.tables.values.numbers import read_number
from ensemble_core.tables.values.scales import read_scaled
from ensemble_core.tables.values.text import Spelling, Unreadable, read_truth


@dataclass(frozen=True)
class Target(Stored):
    kind: ClassVar[str] = "target"

    name: str
    classes: tuple[Label, ...] | None  # They are sorted by value, or None for regression.
    # These are the parsed classes: the class "1.50" has the value 1.5.
    values: tuple[Label, ...]
    spelling: Spelling
    # Its position and the table's width locate it in a file without a header.
    column: int
    width: int

    @classmethod
    def fit(cls, table: Table, name: str, classes: bool) -> "Target":
        column = table.profile(name)
        name, place = column.name, (table.names.index(column.name), len(table.names))
        if column.missing == table.rows:
            raise InputError(f"The target {quote(name)} is empty; choose a column with values.")
        if not classes:
            if column.type == "datetime" or column.values.dtype == pl.String:
                raise InputError(
                    f"The target {quote(name)} holds values such as {quote(column.example)}, but "
                    "regression needs numbers; classify it, or correct its type with `types`."
                )
            spelling = replace(column.spelling, truths=column.type == "boolean")
            return cls(name, None, (), spelling, *place)
        column = column.as_category
        if column.distinct > MAX_CLASSES:
            raise InputError(
                f"The target {quote(name)} has {column.distinct:,} classes, over the limit of "
                f"{MAX_CLASSES:,}; merge rare ones, or use regression if they are amounts."
            )
        values = tuple(map(as_json, column.values.drop_nulls().unique().sort().to_list()))
        return cls(name, _as_written(column, values), values, column.spelling, *place)

    def encode_table(self, table: Table) -> Floats:
        """Return values or class numbers, with NaN where missing and -1 for an unseen label."""
        column = table.profile(self.name)
        return self._encode((column.as_category if self.classes else column).values, self.spelling)

    @property
    def known(self) -> KnownColumn:
        return KnownColumn(type_of_labels(self.values) if self.classes else "number", self.spelling)

    def beside(self, inputs: Known) -> Known:
        """Tell the reader what a file with the model's inputs and this target holds."""
        columns = {**inputs.columns, self.name: self.known}
        values = inputs.values.union(self.classes or ())
        return Known(columns, inputs.layouts[:1], values, every_record=False)

    def encode_cells(self, cells: Cells) -> Floats:
        names = list(cells.columns)
        if cells.named:
            name = match_names([self.name], names)[self.name]
        elif len(names) == self.width:
            name = names[self.column]
        else:
            raise InputError(
                f"The table has {counted(len(names), 'column')} without names, so the target "
                f"{quote(self.name)} cannot be found; give all {self.width}, or add a header."
            )
        series = cells.columns[name]
        alone = replace(cells, frame=series.to_frame(self.name), named=True)
        spelling = (settled(alone, Known({self.name: self.known})).spellings or {})[self.name]
        return self._encode(without_declared(series, spelling, not self.classes), spelling)

    def position(self, label: Any) -> int:
        position = self._labels.position(label, self.spelling)
        if not position >= 0:
            raise InputError(
                f"{quote(label)} is not a class of {quote(self.name)}; "
                f"choose from {quote_some(self.classes or ())}."
            )
        return int(position)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self.values)

    def _encode(self, series: pl.Series, spelling: Spelling) -> Floats:
        if self.classes is None:
            return np.array(read_scaled(series, spelling).values)
        return read_each(series, lambda value: self._labels.position(value, spelling)).values


def _as_written(column: Column, values: tuple[Label, ...]) -> tuple[Label, ...]:
    """Restore the original strings of numbers and booleans that came as strings."""
    written: dict[Label, str] = {}
    for text in column.strings:
        with contextlib.suppress(Unreadable):
            is_truth = column.type == "boolean"
            value = read_truth(text) if is_truth else read_number(text, column.spelling)
            written.setdefault(value, text)
    return tuple(written.get(value, value) for value in values)
