"""Text columns that hold only plain numbers and gaps, and so need no study."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.tables import bulk
from ensemble_core.tables.conversion import whole_if_so_written
from ensemble_core.tables.raw import Cells, usual_mark
from ensemble_core.tables.table import column_threads
from ensemble_core.tables.values.numbers import plain_pattern, read_numbers
from ensemble_core.tables.values.spelling import Spelling
from ensemble_core.tables.values.text import MISSING_MARKERS

_MISSING = "|".join(map(re.escape, sorted(MISSING_MARKERS)))


def parse_plain(cells: Cells, names: Sequence[str]) -> dict[str, pl.Series]:
    """The numbers of those that are such columns."""
    mark = usual_mark(cells.decimal, cells.separator)
    pattern = f"^(?:{plain_pattern(mark)}|(?i:{_MISSING}))$"
    spelling, columns = Spelling("" if mark == "," else ","), cells.columns

    def joined(batch: Sequence[str]) -> pl.Series:
        return bulk.end_to_end([columns[name] for name in batch])

    def parse(batch: Sequence[str]) -> dict[str, pl.Series]:
        fits = joined(batch).str.contains(pattern).fill_null(True).to_numpy()
        throughout = np.flatnonzero(fits.reshape(len(batch), -1).all(axis=1))
        if not (plain := [batch[position] for position in throughout.tolist()]):
            return {}
        numbers = pl.Series(read_numbers(joined(plain), spelling).values, nan_to_null=True)
        return {
            name: whole_if_so_written(values, columns[name])
            for name, values in zip(plain, bulk.apart(numbers, len(plain)), strict=True)
            if values.null_count() < cells.rows
        }

    starts_so = re.compile(pattern).match
    likely = [name for name in names if starts_so(columns[name].item(0) or "")]
    parsed = threads.parallel_map(
        parse, bulk.batches(likely, cells.rows), column_threads(cells.rows)
    )
    return {name: values for part in parsed for name, values in part.items()}
