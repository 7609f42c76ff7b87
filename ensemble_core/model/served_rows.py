"""What is known of the rows that a model has served."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats, Indices
from ensemble_core.drift.distributions import Distributions
from ensemble_core.drift.fitting import Predicted, TrainingRows, fit_distributions
from ensemble_core.features.encoders import Encoder
from ensemble_core.model.model import Model
from ensemble_core.tables.values import dates
from ensemble_core.tables.values.text import to_python, to_text

# This gives the values that were sent for a column, or None if no row has the column.
Sent = Callable[[str], Sequence[Any] | None]


def distributions_of(model: Model) -> Distributions:
    """A model that was stored without distributions gets rough ones from its typical rows.

    Services store counts in those bins, so they must stay the same.
    """
    if model.distributions is not None:
        return model.distributions
    x, validation = model.typical, json.loads(model.spec_json)["validation"]
    group = validation["group"] or ()
    rows = TrainingRows(
        x,
        [Predicted(np.arange(len(x)), model.outputs(x))],
        model.decision.positive,
        time=validation["time"],
        keys=[group] if isinstance(group, str) else group,
    )
    return fit_distributions(model.schema, rows)


def plain_rows(model: Model, x: Floats, sent: Sent) -> list[dict[str, Any]]:
    """Return the training table's columns, spelled one way, however each request spelled them."""
    schema = model.schema
    columns, start = {}, 0
    for encoder in schema.inputs:
        columns[encoder.name] = _decoded(encoder, x[:, start], sent)
        start += len(encoder.features)
    for name in schema.layouts[0]:
        if name not in columns and name != model.target.name and (values := sent(name)):
            columns[name] = [_plain(value) for value in values]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(value: Any) -> Any:
    value = to_python(value)
    return to_text(value) if isinstance(value, int) and abs(value) >= 2**63 else value


def _decoded(encoder: Encoder, feature: Floats, sent: Sent) -> list[Any]:
    is_missing = np.isnan(feature)
    present = np.where(is_missing, 0, feature)
    values: list[Any]
    if encoder.type == "number":
        is_whole = np.abs(present).max() < 2**53 and (present % 1 == 0).all()
        values = (present.astype(np.int64) if is_whole else present).tolist()
    elif encoder.type == "boolean":
        values = present.astype(np.bool_).tolist()
    elif encoder.type == "datetime":
        values = _iso_dates((present * dates.DAY).round().astype(np.int64), encoder, sent)
    else:
        levels = getattr(encoder, "levels", None)
        if levels is None or is_missing.any():  # Features do not hold a text or a new category.
            texts = [
                to_text(value) or None for value in sent(encoder.name) or [None] * len(feature)
            ]
        if levels is None:
            return texts
        codes = np.where(is_missing, -1, present).astype(np.int64).tolist()
        return [levels[code] if code >= 0 else texts[row] for row, code in enumerate(codes)]
    for row in np.flatnonzero(is_missing).tolist():
        values[row] = None
    return values


def _iso_dates(timestamps: Indices, encoder: Encoder, sent: Sent) -> list[Any]:
    """The hour and the day follow a timestamp's own clock, so its offset is kept as it was sent."""
    if encoder.spelling.own_clock and (given := sent(encoder.name)):
        texts, spelling = pl.Series(list(map(to_text, given)), dtype=pl.String), encoder.spelling
        offsets = dates.read_offsets(texts, dates.read_timestamps(texts, spelling).values, spelling)
        if offsets.any():
            return dates.with_offsets(timestamps, offsets).to_list()
    return timestamps.view("M8[us]").astype(str).tolist()
