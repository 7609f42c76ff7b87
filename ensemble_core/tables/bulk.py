"""Short columns read end to end, as one long column. Each call into polars has a fixed cost."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.tables.cells import Cells, usual_mark
from ensemble_core.tables.conversion import whole_if_so_written
from ensemble_core.tables.table import column_threads
from ensemble_core.tables.values.numbers import DECIMALS, INTEGER, read_numbers
from ensemble_core.tables.values.spelling import Spelling
from ensemble_core.tables.values.text import MISSING_MARKERS

Item = TypeVar("Item")

BULK_CELLS = 100_000

_MISSING = "|".join(map(re.escape, sorted(MISSING_MARKERS)))


def batches(columns: Sequence[Item], rows: int) -> list[Sequence[Item]]:
    size = max(1, BULK_CELLS // max(rows, 1))
    return [columns[part] for part in threads.blocks(len(columns), size)]


def end_to_end(columns: Sequence[pl.Series]) -> pl.Series:
    """Without a name, since polars takes one such as ^x$ for a pattern."""
    return (pl.concat(columns) if len(columns) > 1 else columns[0]).alias("")


def plain_numbers(cells: Cells, names: Sequence[str]) -> dict[str, pl.Series]:
    """Those of the text columns that hold only plain numbers and gaps, and so need no study."""
    mark = usual_mark(cells.decimal, cells.separator)
    pattern = f"^(?:{DECIMALS.get(mark, INTEGER)}|(?i:{_MISSING}))$"
    spelling, columns = Spelling("" if mark == "," else ","), cells.columns

    def parse(batch: Sequence[str]) -> dict[str, pl.Series]:
        fits = end_to_end([columns[name] for name in batch]).str.contains(pattern).fill_null(True)
        throughout = fits.to_numpy().reshape(len(batch), -1).all(axis=1)
        if not (plain := [batch[position] for position in np.flatnonzero(throughout).tolist()]):
            return {}
        values = read_numbers(end_to_end([columns[name] for name in plain]), spelling).values
        numbers = pl.Series(values, nan_to_null=True)
        parts = (numbers.slice(start, cells.rows) for start in range(0, len(values), cells.rows))
        return {
            name: whole_if_so_written(part, columns[name])
            for name, part in zip(plain, parts, strict=True)
            if part.null_count() < cells.rows
        }

    starts_so = re.compile(pattern).match
    likely = [name for name in names if starts_so(columns[name].item(0) or "")]
    parsed = threads.spread(parse, batches(likely, cells.rows), column_threads(cells.rows))
    return {name: values for part in parsed for name, values in part.items()}
