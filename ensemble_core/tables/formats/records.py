"""Python values and dicts as columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.limits import MAX_JSON_CELLS, MAX_NESTING, check_shape, too_deep
from ensemble_core.tables.names import unique_names
from ensemble_core.tables.values.numbers import is_doubtful
from ensemble_core.tables.values.text import EXACT_INTEGERS, clean, plain, spell

_PLAIN_TYPES = {str, int, float, bool, type(None)}


def series_of(values: Sequence[Any]) -> pl.Series:
    """Numbers, booleans or strings if the values agree, and otherwise each one's text."""
    types = set(map(type, values))
    if not types <= _PLAIN_TYPES:
        values = [plain(value) for value in values]
        types = set(map(type, values))
    types.discard(type(None))
    if types <= {str}:
        return pl.Series(values, dtype=pl.String)
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if types <= {int, float}:
        integers = (value for value in values if type(value) is int) if int in types else ()
        largest = max(map(abs, integers), default=0)
        if types == {int} and largest < 2**63:
            return pl.Series(values, dtype=pl.Int64)
        if largest <= EXACT_INTEGERS:
            return pl.Series(values, dtype=pl.Float64)
    return pl.Series([_among_text(value) for value in values], dtype=pl.String)


def _among_text(value: Any) -> str | None:
    text = spell(value)
    # A true 1.234 must not be taken for 1234 among numbers that were typed with a decimal comma.
    return f"{text}0" if isinstance(value, float) and is_doubtful(text) else text or None


def not_a_record(number: int) -> InputError:
    return InputError(f"Row {number} is not an object of column names and values.")


def flatten(record: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> dict[str, Any]:
    """`{"a": {"b": 1}}` as `{"a.b": 1}`."""
    if depth > MAX_NESTING:
        raise too_deep()
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + clean(str(key))
        if isinstance(value, dict):
            entries = flatten(value, f"{name}.", depth + 1) or {name: None}
        else:
            _check_depth(value, depth)
            entries = {name: value}
        for name, entry in entries.items():
            while name in flat:
                name += "_2"
            flat[name] = entry
    return flat


def _check_depth(value: Any, depth: int) -> None:
    if isinstance(value, list | dict):
        if depth >= MAX_NESTING:
            raise too_deep()
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


class Gathered:
    """Records gathered into columns. A key that a record lacks is a missing value."""

    def __init__(self) -> None:
        self.rows = 0
        self._columns: dict[str, list[Any]] = {}
        self._parents: set[str] = set()

    def add(self, records: Sequence[Any]) -> None:
        for number, record in enumerate(records, self.rows + 1):
            if type(record) is not dict and not isinstance(record, Mapping):
                raise not_a_record(number)
        values = self._by_key(records)
        types = set(map(type, chain.from_iterable(record.values() for record in records)))
        if types & {dict, list} or any(type(key) is not str or key != clean(key) for key in values):
            values = self._by_key([flatten(record) for record in records])
            self._parents |= {key.rpartition(".")[0] for key in values if "." in key}
        for key in dict.fromkeys([*self._columns, *values]):
            column = self._columns.setdefault(key, [])
            column += [None] * (self.rows - len(column))
            column += values.get(key) or [None] * len(records)
        self.rows += len(records)

    def _by_key(self, records: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
        keys = dict.fromkeys(chain.from_iterable(records))
        check_shape(
            self.rows + len(records), len(keys.keys() | self._columns.keys()), MAX_JSON_CELLS
        )
        columns: dict[Any, list[Any]] = {key: [None] * len(records) for key in keys}
        for row, record in enumerate(records):
            for key, value in record.items():
                columns[key][row] = value
        return columns

    def clear(self) -> None:
        """Forgets the rows, and keeps the columns."""
        self.rows = 0
        self._columns = {key: [] for key in self._columns}

    def cells(self) -> Cells:
        # An object that is null in some rows leaves an empty column beside those of its fields.
        columns = {
            key: values
            for key, values in self._columns.items()
            if key not in self._parents or any(value is not None for value in values)
        }
        cells = cells_of(list(columns), map(series_of, columns.values()))
        mixed = {
            key
            for key in cells.strings
            if {int, float, bool} & set(map(type, columns.get(key, ())))
        }
        return replace(cells, strings=cells.strings - mixed)


def cells_of(names: Sequence[str], columns: Iterable[pl.Series]) -> Cells:
    unique, notices = unique_names(names)
    named = dict(zip(unique, columns, strict=True))
    strings = frozenset(name for name, series in named.items() if series.dtype == pl.String)
    return Cells(pl.DataFrame(named), tuple(notices), strings=strings)
