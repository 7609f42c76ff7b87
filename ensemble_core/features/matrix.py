"""Whole columns as the matrix of features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import Notice
from ensemble_core.features.encoders import Input
from ensemble_core.tables import bulk
from ensemble_core.tables.values.spelling import Spelling


@dataclass(slots=True)
class Encoded:
    x: Floats  # rows by features, C order
    warnings: list[Notice] = field(default_factory=list)


class ColumnEncoder:
    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = inputs
        # Each input's first feature, and then the total.
        self._starts = np.cumsum([0, *(len(item.features) for item in inputs)])
        # Numbers of one spelling are read in one way. Every other input has a way of its own.
        first: dict[Spelling, int] = {}
        self._ways = [
            first.setdefault(item.spelling, position) if item.type == "number" else position
            for position, item in enumerate(inputs)
        ]

    def encode(
        self, rows: int, columns: Sequence[pl.Series], adapt: Callable[[Spelling], Spelling]
    ) -> Encoded:
        """`columns` has a series for each input."""
        parts: list[tuple[slice | Indices, np.ndarray]] = []
        waiting, warnings = self._alike(rows, columns), {}
        while waiting:
            batch = waiting.pop()
            item = self._inputs[batch[0]]
            series = bulk.end_to_end([columns[position] for position in batch])
            parsed = item.encode_column(series, adapt(item.spelling))
            if parsed.strays and len(batch) > 1:  # each column has a warning of its own
                waiting += ([position] for position in batch)
                continue
            if parsed.strays:
                warnings[batch[0]] = item.caution(parsed.strays)
            start, stop = self._starts[batch[0]], self._starts[batch[-1] + 1]
            if len(batch) == 1:
                parts.append((slice(start, stop), parsed.values.reshape(rows, stop - start)))
            else:
                places = slice(start, stop) if stop - start == len(batch) else self._starts[batch]
                parts.append((places, parsed.values.reshape(len(batch), rows).T))
        x = np.empty((rows, self._starts[-1]))
        # A block of rows stays in the cache while every column is written into it.
        for block in threads.blocks(rows, 2_048):
            for features, values in parts:
                x[block, features] = values[block]
        return Encoded(x, [warnings[position] for position in sorted(warnings)])

    def _alike(self, rows: int, columns: Sequence[pl.Series]) -> list[Sequence[int]]:
        """The positions of the inputs, in batches that can be read as one column."""
        groups: dict[object, list[int]] = {}
        for position, (way, series) in enumerate(zip(self._ways, columns, strict=True)):
            groups.setdefault((way, series.dtype), []).append(position)
        return [batch for group in groups.values() for batch in bulk.batches(group, rows)]
