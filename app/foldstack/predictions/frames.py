"""Rows from the shapes that data-frame clients send. To them, NaN is a missing value."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ensemble_core.errors import InputError
from ensemble_core.features.schema import Schema
from foldstack.predictions.request import Row


def _row(pairs: Iterable[tuple[str, Any]]) -> Row:
    return {name: value if value == value else None for name, value in pairs}


def from_records(records: Sequence[Any]) -> list[Row]:
    return [_row(record.items()) if isinstance(record, dict) else record for record in records]


def from_lists(lists: Sequence[Any], names: Sequence[str] | None, schema: Schema) -> list[Row]:
    """Without names, the columns are those of the training table, in its order."""
    if not lists:
        return []
    if names is None:
        names = schema.layout(len(lists[0]))
    check_unique(names)
    for number, values in enumerate(lists, 1):
        if not isinstance(values, list | tuple) or len(values) != len(names):
            raise InputError(f"Row {number} is not a list of {len(names)} values, one a column.")
    return [_row(zip(names, values, strict=True)) for values in lists]


def from_columns(columns: Mapping[str, Sequence[Any]]) -> list[Row]:
    by_length = {len(values): name for name, values in columns.items()}
    if len(by_length) > 1:
        (length, name), (other_length, other) = list(by_length.items())[:2]
        raise InputError(
            f"Column '{name}' has {length} values but '{other}' has {other_length}; "
            "give each column a value in every row."
        )
    return [_row(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def check_unique(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"Column '{name}' is given twice; give it once.")
        seen.add(name)
