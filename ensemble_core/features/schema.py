"""The saved rules that turn rows into features. At prediction they alone decide."""

import math
import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.errors import InputError
from ensemble_core.features.encoders import (
    BooleanInput,
    CategoryInput,
    DateInput,
    Input,
    NumberInput,
    TextInput,
    Unseen,
)
from ensemble_core.features.matrix import ColumnEncoder, Encoded
from ensemble_core.features.training_set import Feature
from ensemble_core.stored import Stored
from ensemble_core.tables import warnings
from ensemble_core.tables.column import Column
from ensemble_core.tables.formats.memory import few_rows
from ensemble_core.tables.formats.records import flatten, not_a_record
from ensemble_core.tables.names import match_names
from ensemble_core.tables.phrases import counted, nearest, quote, quote_some
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.reading import Source, read_cells
from ensemble_core.tables.table import Table
from ensemble_core.tables.values.spelling import Unreadable
from ensemble_core.tables.values.text import clean, spell

# The word features of all text columns fill about this many cells at most.
WORD_CELLS = 30_000_000
FEWEST_WORDS, MOST_WORDS = 30, 500
# In fewer rows than this, values may all differ by chance.
IDENTIFIER_ROWS = 20


@dataclass(frozen=True)
class Dropped(Stored):
    kind: ClassVar[str] = "dropped"

    column: str
    reason: str


@dataclass(frozen=True)
class Schema(Stored):
    kind: ClassVar[str] = "schema"

    inputs: tuple[Input, ...]
    dropped: tuple[Dropped, ...]
    # The orders in which columns without names may come, told apart by their number.
    layouts: tuple[tuple[str, ...], ...]

    @classmethod
    def fit(
        cls,
        table: Table,
        columns: Sequence[str],
        categorical: Collection[str] = (),
        target: str | None = None,
    ) -> "Schema":
        """`target` is only a name: it tells where a file without a header may lack a column."""
        offered = [table.profile(name) for name in columns]
        categories = {table.profile(name).name for name in categorical}
        table.load(c.name for c in offered if c.type != "number" or c.name in categories)
        texts = sum(column.type == "text" for column in offered)
        most_words = max(FEWEST_WORDS, min(MOST_WORDS, WORD_CELLS // table.rows) // max(texts, 1))
        fitted = [_fit(c, table.rows, c.name in categories, most_words) for c in offered]
        inputs = tuple(item for item in fitted if isinstance(item, Input))
        layouts = (
            table.names,
            tuple(name for name in table.names if name != target),
            tuple(column.name for column in offered),
            tuple(item.name for item in inputs),
        )
        dropped = tuple(item for item in fitted if isinstance(item, Dropped))
        return cls(inputs, dropped, tuple(dict.fromkeys(layouts)))

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for item in self.inputs for feature in item.features)

    def encode(self, source: Source) -> Encoded:
        """A list of dicts by the rules for rows, and any other source by those for files."""
        if isinstance(source, list) and (not source or isinstance(source[0], Mapping)):
            return self.encode_rows(source)
        if rows := few_rows(source):
            with suppress(InputError):  # what the strict rules refuse, the lenient ones may read
                return self.encode_rows(rows)
        return self.encode_cells(read_cells(source))

    def encode_table(self, table: Table) -> Floats:
        table.load(item.name for item in self.inputs)
        columns = [table.profile(item.name).values for item in self.inputs]
        return self._columns.encode(table.rows, columns, lambda saved: saved).x

    def encode_cells(self, cells: Cells) -> Encoded:
        """What cannot be read is missing, with a warning, as it was at upload."""
        given = cells.frame.get_columns()
        names = cells.frame.columns if cells.named else self._layout(len(given))
        found = match_names([item.name for item in self.inputs], names)
        by_name = dict(zip(names, given, strict=True))
        columns = [by_name[found[item.name]] for item in self.inputs]
        encoded = self._columns.encode(cells.rows, columns, cells.spelling)
        return Encoded(encoded.x, [*cells.warnings, *encoded.warnings])

    def encode_rows(self, rows: Sequence[Mapping[str, Any]]) -> Encoded:
        """Refuses a feature that is left out and a value that cannot be read."""
        x = np.empty((len(rows), len(self.features)))
        encoders, packer = self._encoders, self._packer
        unseen: dict[str, dict[str, None]] = {}
        for number, row in enumerate(rows):
            values: list[float] = []
            try:
                for name, encode in encoders:
                    values += encode(row[name])
            except (KeyError, TypeError, Unreadable, Unseen):
                values = self._encode_odd_row(row, number + 1, unseen)
            packer.pack_into(x, number * packer.size, *values)  # type: ignore[arg-type]
        return Encoded(x, [warnings.unseen(*item) for item in unseen.items()] if unseen else [])

    @cached_property
    def _columns(self) -> ColumnEncoder:
        return ColumnEncoder(self.inputs)

    @cached_property
    def _encoders(self) -> list[tuple[str, Callable[[Any], Sequence[float]]]]:
        return [(item.name, item.encode_value) for item in self.inputs]

    @cached_property
    def _packer(self) -> struct.Struct:
        # Quicker than numpy at turning a short list into an array.
        return struct.Struct(f"{len(self.features)}d")

    def _encode_odd_row(
        self, row: Mapping[str, Any], number: int, unseen: dict[str, dict[str, None]]
    ) -> list[float]:
        if not isinstance(row, Mapping):
            raise not_a_record(number)
        if any(item.name not in row for item in self.inputs):
            row = self._complete(row, number)
        values: list[float] = []
        for item in self.inputs:
            value = row[item.name]
            try:
                values += item.encode_value(value)
            except Unseen:
                values.append(math.nan)
                unseen.setdefault(item.name, {})[spell(value)] = None
            except Unreadable as error:
                why = f" ({error})" if error.args else ""
                raise InputError(
                    f"{quote(spell(value) or value)} in column {quote(item.name)} of row {number} "
                    f"cannot be read{why}; give {item.expected}, or null if it is missing."
                ) from None
        return values

    def _complete(self, row: Mapping[str, Any], number: int) -> dict[str, Any]:
        """The row with its keys read as a file's would be: cleaned, and nested ones joined."""
        flat = flatten(row)
        nulls = tuple(f"{key}." for key, value in flat.items() if value is None)
        complete = {}
        for name in (item.name for item in self.inputs):
            if name in row or clean(name) in flat or name.startswith(nulls):
                complete[name] = row.get(name, flat.get(clean(name)))
        if absent := [item.name for item in self.inputs if item.name not in complete]:
            spare = [key for key in flat if key not in complete]
            near = nearest(absent[0], spare)
            found = f" (it has {quote(near)})" if near else ""
            raise InputError(
                f"Row {number} lacks {quote_some(absent)}{found}; "
                "give every feature, with null for a missing value."
            )
        return complete

    def _layout(self, width: int) -> tuple[str, ...]:
        for names in self.layouts:
            if len(names) == width:
                return names
        raise InputError(
            f"The table has {counted(width, 'column')} without names, but the model needs "
            f"{quote_some([item.name for item in self.inputs])}; give those {len(self.inputs)} "
            "in that order, or add a header."
        )


def _fit(column: Column, rows: int, categorical: bool, most_words: int) -> Input | Dropped:
    name, present = column.name, rows - column.missing
    if not present:
        return Dropped(name, "It is empty.")
    is_text = column.type in ("category", "text")
    # One value with gaps is kept, since the gaps may tell something.
    if not column.missing and (
        column.distinct == 1 if is_text else column.minimum == column.maximum
    ):
        return Dropped(name, "It is constant: every row has the same value.")
    if column.type == "datetime":
        if categorical:
            raise InputError(
                f"Column {quote(name)} holds dates, so it cannot be in `categorical`; "
                "make it a category with `types` when the file is read."
            )
        return DateInput.fit(column)
    if column.type == "boolean":
        return BooleanInput(name, column.example, column.spelling)
    if categorical:
        return CategoryInput.fit(column)
    if column.type == "number":
        return NumberInput.fit(column)
    if column.type == "text" and (text := TextInput.fit(column, most_words)).vocabulary:
        return text
    if present >= IDENTIFIER_ROWS and column.distinct > 0.95 * present:
        return Dropped(name, "It looks like an identifier: nearly every value is unique.")
    return CategoryInput.fit(column)
