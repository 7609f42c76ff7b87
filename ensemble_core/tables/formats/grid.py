"""Rows of values laid out as on a sheet, with titles above and totals below."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import polars as pl

from ensemble_core.tables.formats.body import Body
from ensemble_core.tables.formats.header import Row, find_heading, head_size
from ensemble_core.tables.formats.records import series_of
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.options import ReadOptions
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values.text import spell


def read(rows: Sequence[Sequence[Any]], options: ReadOptions, first_row: int) -> Cells:
    width = max(map(len, rows), default=0)
    check_shape(len(rows), width)
    spelled = (Row(n, [spell(value) for value in row]) for n, row in enumerate(rows, first_row))
    head = list(islice((row for row in spelled if row.filled), head_size(width)))
    heading = find_heading(head, options.header, "Row")

    numbered = enumerate(rows[heading.first_line - first_row :], heading.first_line)
    fitted = [heading.fit(row, number) for number, row in numbered]
    columns = enumerate(zip(*fitted, strict=True))
    frame = pl.DataFrame([series_of(values).alias(str(i)) for i, values in columns])
    texts = (value for row in fitted[: len(head)] for value in row if isinstance(value, str))
    return Body(heading, texts).last(frame)
