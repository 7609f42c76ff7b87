"""Parquet files."""

from collections.abc import Iterator
from typing import IO

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.tables.formats.memory import from_polars
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells, no_rows

BATCH_CELLS = 10_000_000
_PANDAS_INDEX = "__index_level_"


def matches(start: bytes) -> bool:
    return start.startswith(b"PAR1") and b"\x15" in start[:256]


def read(
    stream: IO[bytes], options: ReadOptions, purpose: Purpose, known: Known | None
) -> Iterator[Cells]:
    try:
        scan = pl.scan_parquet(stream)
        width, rows = len(scan.collect_schema()), scan.select(pl.len()).collect().item()
        check_shape(rows, width)
        if not rows or not width:
            raise no_rows()
        step = BATCH_CELLS // width if purpose is Purpose.BATCHES else rows
        for start in range(0, rows, step):
            frame = scan.slice(start, step).collect()
            for name in frame.columns:
                if name.startswith(_PANDAS_INDEX):
                    frame.drop_in_place(name)
            yield from_polars(frame, keeps_digits=purpose is Purpose.BATCHES)
    except InputError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        raise InputError("The Parquet file is damaged or cut short; save it again.") from None
