"""Process many short columns as one long one, since each polars call has a fixed cost."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import polars as pl

from ensemble_core import threads

Item = TypeVar("Item")

BULK_CELLS = 100_000


def batches(columns: Sequence[Item], rows: int) -> list[Sequence[Item]]:
    size = max(1, BULK_CELLS // max(rows, 1))
    return [columns[part] for part in threads.blocks(len(columns), size)]


def end_to_end(columns: Sequence[pl.Series]) -> pl.Series:
    """Concatenate the columns into an unnamed series, since polars reads ^x$ as a pattern."""
    return (pl.concat(columns) if len(columns) > 1 else columns[0]).alias("")


def apart(joined: pl.Series, columns: int) -> list[pl.Series]:
    rows = len(joined) // columns
    return [joined.slice(column * rows, rows) for column in range(columns)]


def changed(
    frame: pl.DataFrame, positions: Sequence[int], change: Callable[[pl.Series], pl.Series]
) -> pl.DataFrame:
    """Apply the elementwise function `change` to these columns, which share one dtype."""
    columns = frame.get_columns()
    for batch in batches(positions, frame.height):
        before = end_to_end([columns[position] for position in batch])
        if (after := change(before)) is not before:
            for position, values in zip(batch, apart(after, len(batch)), strict=True):
                columns[position] = values.alias(columns[position].name)
    return pl.DataFrame(columns)
