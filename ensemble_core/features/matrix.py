"""Encode whole columns into the feature matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import Notice
from ensemble_core.features.encoders import Encoder
from ensemble_core.tables import bulk
from ensemble_core.tables.values.text import Spelling


@dataclass(slots=True)
class EncodedRows:
    x: Floats  # The shape is (rows, features), in C order.
    warnings: list[Notice] = field(default_factory=list)
    # By column, these rows hold a category that training never saw. In `x` it looks missing.
    unseen: dict[str, Indices] = field(default_factory=dict)


class MatrixEncoder:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = encoders
        # These are the positions of each encoder's first feature, and then the total.
        self._starts = np.cumsum([0, *(len(encoder.features) for encoder in encoders)])

    def encode(
        self, rows: int, columns: Sequence[pl.Series], spellings: Sequence[Spelling]
    ) -> EncodedRows:
        """There is a series and a spelling for each encoder."""
        parts: list[tuple[slice | Indices, np.ndarray]] = []
        waiting, warnings, unseen = self._batches(rows, columns, spellings), {}, {}
        while waiting:
            batch = waiting.pop()
            encoder = self._encoders[batch[0]]
            series = bulk.end_to_end([columns[position] for position in batch])
            parsed = encoder.encode_column(series, spellings[batch[0]])
            if parsed.invalid and len(batch) > 1:  # Each column needs its own warning.
                waiting += ([position] for position in batch)
                continue
            if parsed.invalid:
                warnings[batch[0]] = encoder.warning(parsed.invalid)
            if parsed.invalid_rows is not None and encoder.type == "category":
                unseen[encoder.name] = parsed.invalid_rows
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
        return EncodedRows(x, [warnings[position] for position in sorted(warnings)], unseen)

    def _batches(
        self, rows: int, columns: Sequence[pl.Series], spellings: Sequence[Spelling]
    ) -> list[Sequence[int]]:
        """Group the encoders' positions into batches that can be read as one column."""
        groups: dict[object, list[int]] = {}
        for position, (encoder, series) in enumerate(zip(self._encoders, columns, strict=True)):
            # Numeric columns with one spelling share a group, unless each settles its own scale.
            is_shared = encoder.type == "number" and not spellings[position].rescales
            group = spellings[position] if is_shared else position
            groups.setdefault((group, series.dtype), []).append(position)
        return [batch for group in groups.values() for batch in bulk.batches(group, rows)]
