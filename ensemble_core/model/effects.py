"""Partial dependence: the mean prediction when one column takes each value in turn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Label
from ensemble_core.errors import InputError
from ensemble_core.features.encoders import Encoder
from ensemble_core.features.schema import Schema
from ensemble_core.model.explain import midpoints
from ensemble_core.model.ranges import as_given, main_features
from ensemble_core.phrases import quote, quote_some
from ensemble_core.scoring.results import Part
from ensemble_core.tables.names import match_names

VALUES = 25
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 64, 500, 100_000


class Effect(Part):
    """How the prediction moves with one column."""

    column: str
    values: list[Label]
    predictions: list[float] | list[list[float]] = Field(
        description="For each value: the mean prediction, the mean probability of `label`, or "
        "with more than two classes that of each of `classes`."
    )
    label: Label | None = Field(None, description="The positive class, of two.")
    classes: list[Label] | None = None
    rows: int = Field(description="The mean is taken over this many training rows.")


def sample_rows(x: Floats, y: Floats) -> Floats:
    """Choose rows from low targets to high, so that their mean prediction is near the table's."""
    order = np.lexsort((np.random.default_rng(0).random(len(y)), y))
    return x[order[midpoints(len(y), min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // x.shape[1])))]]


def effect_of(
    column: str,
    schema: Schema,
    rows: Floats,
    outputs: Callable[[Floats], Floats],
    classes: tuple[Label, ...] | None,
    positive: int,
) -> Effect:
    found = {encoder.name: (feature, encoder) for feature, encoder in main_features(schema).items()}
    try:
        feature, encoder = found[match_names([column], found)[column]]
    except InputError:
        raise InputError(
            f"The model does not read a column {quote(column)}; choose from {quote_some(found)}."
        ) from None
    values, changed = _values(encoder, rows[:, feature]), rows.copy()
    own = [place for place, each in enumerate(schema.features) if each.column == encoder.name]
    blank, means = dict.fromkeys(found), []
    for value in values:
        changed[:, own] = schema.encode_rows([blank | {encoder.name: value}]).x[0, own]
        means.append(outputs(changed).mean(0))
    is_binary = classes is not None and len(classes) == 2
    shown = positive if is_binary else slice(None) if classes else 0
    return Effect(
        column=encoder.name,
        values=values,
        predictions=np.array(means)[:, shown].tolist(),
        label=classes[positive] if classes and is_binary else None,
        classes=list(classes) if classes else None,
        rows=len(rows),
    )


def _values(encoder: Encoder, seen: Floats) -> list[Any]:
    """List a category's commonest values, or else values that training rows really had."""
    if encoder.values:
        return encoder.values
    if encoder.type == "boolean":
        return [False, True]
    if encoder.type == "text":
        raise InputError(
            f"Column {quote(encoder.name)} is free text, which has no values to compare; use"
            " 'explain' on rows with the texts that you want to compare."
        )
    seen = np.sort(seen[~np.isnan(seen)])
    if not len(seen):
        return [encoder.example]
    values = np.unique(seen)
    if len(values) > VALUES:
        # If most rows share one value, the quantiles of the rows would say little of the rest.
        by_rows = np.unique(seen[midpoints(len(seen), VALUES)])
        by_values = np.union1d(by_rows[:1], values[midpoints(len(values), VALUES - 1)])
        values = by_rows if 2 * len(by_rows) > VALUES else by_values
    return [as_given(encoder, value) for value in values.tolist()]
