"""Sending any kind of data frame as Parquet, and adding columns to it in its own kind."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

from ensemble_core.tables import read_cells


def as_polars(data: Any) -> pl.DataFrame:
    """Convert a frame as the library does, so that both give a model the same values."""
    cells = read_cells(pl.DataFrame(data) if _is_arrow(data) else data)
    return pl.DataFrame(
        series.cast(pl.String).cast(pl.Categorical)
        if cells.types.get(series.name) == "category"
        else series
        for series in cells.frame
    )


def as_parquet(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.write_parquet(file, compression="snappy")
    return file.getvalue()


def with_predictions(data: Any, sent: pl.DataFrame, response: bytes) -> Any:
    """Return a copy of `data` with the columns that the service added to what was sent."""
    scored = pl.read_parquet(response)
    added = scored.get_columns()[sent.width :]
    if isinstance(data, pl.DataFrame):
        return data.hstack(added)
    if hasattr(data, "iloc"):
        return data.assign(**{series.name: series.to_numpy() for series in added})
    if _is_arrow(data):
        for series in added:
            data = data.append_column(series.name, series.to_arrow())
        return data
    if isinstance(data, Mapping):
        return {**data, **{series.name: series.to_list() for series in added}}
    if isinstance(data, list | tuple) and isinstance(data[0], Mapping):
        rows = zip(data, pl.DataFrame(added).to_dicts(), strict=True)
        return [{**row, **more} for row, more in rows]
    return scored


def _is_arrow(data: Any) -> bool:
    return hasattr(data, "append_column")
