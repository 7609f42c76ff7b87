"""The schema, which is fitted at training and alone decides how rows become features."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.errors import InputError
from ensemble_core.features.counters import counts_rows
from ensemble_core.features.dates import DateEncoder
from ensemble_core.features.encoders import (
    BooleanEncoder,
    CategoryEncoder,
    Encoder,
    NumberEncoder,
    Unseen,
)
from ensemble_core.features.letters import LettersEncoder, fit_letters
from ensemble_core.features.matrix import EncodedRows, MatrixEncoder
from ensemble_core.features.texts import TextEncoder
from ensemble_core.features.training_set import Feature
from ensemble_core.phrases import nearest, quote, quote_some
from ensemble_core.stored import Stored
from ensemble_core.tables import warnings
from ensemble_core.tables.formats.memory import few_rows
from ensemble_core.tables.formats.records import flatten, not_a_record
from ensemble_core.tables.known import Known
from ensemble_core.tables.missing import is_declared, without_declared
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.reading import Source, read_cells
from ensemble_core.tables.settling import settled
from ensemble_core.tables.table import Column, Table
from ensemble_core.tables.values.text import Unreadable, clean, to_text

# The word features of all text columns fill about this many cells at most.
WORD_CELLS = 30_000_000
FEWEST_WORDS, MOST_WORDS = 30, 500
# In fewer rows than this, values may all differ by chance.
IDENTIFIER_ROWS = 20

CONSTANT, EMPTY = "It is constant: every row has the same value.", "It is empty."


@dataclass(frozen=True)
class DroppedFeature(Stored):
    kind: ClassVar[str] = "dropped"

    column: str
    reason: str


@dataclass(frozen=True)
class Schema(Stored):
    kind: ClassVar[str] = "schema"

    inputs: tuple[Encoder, ...]
    dropped: tuple[DroppedFeature, ...]
    # Columns without names may come in these orders, which are told apart by their length.
    layouts: tuple[tuple[str, ...], ...]
    # These read some of the inputs' columns a second time, and their features come last.
    letters: tuple[LettersEncoder, ...] = ()

    @classmethod
    def fit(
        cls,
        table: Table,
        columns: Sequence[str],
        categorical: Collection[str] = (),
        target: str | None = None,
        wanted: Collection[str] = (),
    ) -> "Schema":
        """Fit an encoder to each column.

        `target` names the column that a file may leave out. Columns in `wanted` were asked for by
        name, so they are kept even if they only count the rows.
        """
        offered = [table.profile(name) for name in columns]
        categories = {table.profile(name).name for name in categorical}
        table.load(c.name for c in offered if c.type != "number" or c.name in categories)
        texts = sum(column.type == "text" for column in offered)
        most_words = max(FEWEST_WORDS, min(MOST_WORDS, WORD_CELLS // table.rows) // max(texts, 1))
        spare = [c for c in offered if c.name not in categories and c.name not in wanted]
        counters = {column.name for column in spare if len(offered) > 1 and counts_rows(column)}
        fitted = [
            DroppedFeature(column.name, "It only counts the rows.")
            if column.name in counters
            else _fit(column, table.rows, column.name in categories, most_words)
            for column in offered
        ]
        inputs = tuple(encoder for encoder in fitted if isinstance(encoder, Encoder))
        layouts = (
            table.names,
            tuple(name for name in table.names if name != target),
            tuple(column.name for column in offered),
            tuple(encoder.name for encoder in inputs),
        )
        dropped = tuple(encoder for encoder in fitted if isinstance(encoder, DroppedFeature))
        letters = fit_letters(inputs, [c for c in offered if c.name not in categories])
        return cls(inputs, dropped, tuple(dict.fromkeys(layouts)), letters)

    @cached_property
    def _encoders(self) -> tuple[Encoder, ...]:
        return (*self.inputs, *self.letters)

    @cached_property
    def features(self) -> tuple[Feature, ...]:
        return tuple(feature for encoder in self._encoders for feature in encoder.features)

    @cached_property
    def known(self) -> Known:
        """Return what the reader should expect in a file to be scored."""
        levels = (each.levels for each in self.inputs if isinstance(each, CategoryEncoder))
        columns = {encoder.name: encoder.known for encoder in self.inputs}
        return Known(columns, self.layouts, frozenset(chain.from_iterable(levels)))

    def encode(self, source: Source) -> EncodedRows:
        """Encode a list of dicts as `encode_rows` does, and anything else as a file."""
        if isinstance(source, list) and (not source or isinstance(source[0], Mapping)):
            return self.encode_rows(source)
        if rows := few_rows(source):
            with suppress(InputError):  # The lenient rules for files may still read it.
                return self.encode_rows(rows)
        return self.encode_cells(read_cells(source, known=self.known))

    def encode_table(self, table: Table) -> Floats:
        table.load(encoder.name for encoder in self.inputs)
        columns = [encoder.source(table.profile(encoder.name)) for encoder in self._encoders]
        spellings = [encoder.spelling for encoder in self._encoders]
        return self._matrix.encode(table.rows, columns, spellings).x

    def encode_cells(self, cells: Cells) -> EncodedRows:
        """Encode a file's cells. An unreadable value is missing, with a warning, as at upload."""
        known, names = self.known, [encoder.name for encoder in self._encoders]
        spellings = settled(cells, known).spellings or {}
        given = {
            name: without_declared(series, spellings[name], known.columns[name].type == "number")
            for name, series in known.columns_in(cells).items()
        }
        encoded = self._matrix.encode(
            cells.rows, [given[name] for name in names], [spellings[name] for name in names]
        )
        return EncodedRows(encoded.x, [*cells.warnings, *encoded.warnings], encoded.unseen)

    def encode_rows(self, rows: Sequence[Mapping[str, Any]]) -> EncodedRows:
        """Encode dicts strictly: refuse an absent key or a value that cannot be read."""
        x = np.empty((len(rows), len(self.features)))
        unseen: dict[str, dict[int, str]] = {}
        for number, row in enumerate(rows):
            values: list[float] = []
            try:
                for name, encode in self._value_encoders:
                    values += encode(row[name])
            except (KeyError, TypeError, Unreadable, Unseen):
                values = self._encode_row_carefully(row, number + 1, unseen)
            x[number] = values
        encoded = EncodedRows(x)
        for name, texts in unseen.items():
            encoded.warnings.append(warnings.unseen(name, dict.fromkeys(texts.values())))
            encoded.unseen[name] = np.array(list(texts))
        return encoded

    @cached_property
    def _matrix(self) -> MatrixEncoder:
        return MatrixEncoder(self._encoders)

    @cached_property
    def _value_encoders(self) -> list[tuple[str, Callable[[Any], Sequence[float]]]]:
        return [(encoder.name, _value_encoder(encoder)) for encoder in self._encoders]

    def _encode_row_carefully(
        self, row: Mapping[str, Any], number: int, unseen: dict[str, dict[int, str]]
    ) -> list[float]:
        if not isinstance(row, Mapping):
            raise not_a_record(number)
        if any(encoder.name not in row for encoder in self.inputs):
            row = self._complete(row, number)
        values: list[float] = []
        for encoder, (_, encode) in zip(self._encoders, self._value_encoders, strict=True):
            value = row[encoder.name]
            try:
                values += encode(value)
            except Unseen:
                values.append(math.nan)
                unseen.setdefault(encoder.name, {})[number - 1] = to_text(value)
            except Unreadable as error:
                why = f" ({error})" if error.args else ""
                raise InputError(
                    f"{quote(to_text(value) or value)} in column {quote(encoder.name)} of row "
                    f"{number} cannot be read{why}; give {encoder.expected}, "
                    "or null if it is missing."
                ) from None
        return values

    def _complete(self, row: Mapping[str, Any], number: int) -> dict[str, Any]:
        """Clean the row's keys and flatten nested ones, as the file reader does."""
        flat = flatten(row)
        nulls = tuple(f"{key}." for key, value in flat.items() if value is None)
        complete = {}
        for name in (encoder.name for encoder in self.inputs):
            if name in row or clean(name) in flat or name.startswith(nulls):
                complete[name] = row.get(name, flat.get(clean(name)))
        if absent := [encoder.name for encoder in self.inputs if encoder.name not in complete]:
            spare = [key for key in flat if key not in complete]
            near = nearest(absent[0], spare)
            found = f" (it has {quote(near)})" if near else ""
            raise InputError(
                f"Row {number} lacks {quote_some(absent)}{found}; "
                "give every feature, with null for a missing value."
            )
        return complete

    def layout(self, width: int) -> tuple[str, ...]:
        """Return the names of `width` columns that came without names."""
        return self.known.layout(width)


def _value_encoder(encoder: Encoder) -> Callable[[Any], Sequence[float]]:
    encode, spelling = encoder.encode_value, encoder.spelling
    if not spelling.missing:
        return encode
    is_number = encoder.known.type == "number"
    return lambda value: encode(None if is_declared(value, spelling, is_number) else value)


def _fit(column: Column, rows: int, categorical: bool, most_words: int) -> Encoder | DroppedFeature:
    name, present = column.name, rows - column.missing
    if categorical and column.type == "number":
        column = column.as_category
    if column.is_constant and not column.is_kept:
        return DroppedFeature(name, CONSTANT if present else EMPTY)
    if column.type == "datetime":
        if categorical:
            raise InputError(
                f"Column {quote(name)} holds dates, so it cannot be in `categorical`; "
                "make it a category with `types` when the file is read."
            )
        return DateEncoder.fit(column)
    if column.type == "boolean":
        return BooleanEncoder(name, column.example, column.spelling)
    if categorical:
        return CategoryEncoder.fit(column)
    if column.type == "number":
        return NumberEncoder.fit(column)
    if column.type == "text":
        text = TextEncoder.fit(column, most_words)
        if text.vocabulary or column.is_kept:
            return text
    if present >= IDENTIFIER_ROWS and column.distinct > 0.95 * present:
        return DroppedFeature(name, "It looks like an identifier: nearly every value is unique.")
    return CategoryEncoder.fit(column)
