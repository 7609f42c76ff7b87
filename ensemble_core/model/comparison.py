"""Comparing two models, row by row, on rows that neither trained on."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ensemble_core.arrays import Floats, Mask
from ensemble_core.errors import InputError, Notice
from ensemble_core.model.evaluation import LabelledRows
from ensemble_core.model.model import Model
from ensemble_core.phrases import counted, quote
from ensemble_core.scoring.evaluation import defined, jackknife_margin
from ensemble_core.scoring.metrics import MetricName, Outcomes
from ensemble_core.scoring.results import Part
from ensemble_core.tables import read_cells
from ensemble_core.validation.duplicates import fingerprints, labelled

# If training rows have this many copies on average, fresh rows match them by nature.
NATURAL_COPIES = 3
LONGEST_RUN = 200
FEWEST_UNITS = 5

_BASE = np.uint64(0x9E3779B97F4A7C15)


class Comparison(Part):
    metric: MetricName = Field(description="Both are scored by this model's metric.")
    higher_is_better: bool
    rows: int = Field(description="The labelled rows that neither trained on.")
    score: float | None
    against_score: float | None
    difference: float | None = Field(description="This model's score less the other's.")
    difference_interval: tuple[float, float] | None = Field(description="A paired 95% interval.")
    verdict: Literal["better", "worse", "unclear"] = Field(description="What this model is.")
    warnings: list[Notice]


def compare(model: Model, against: Model, data: Any) -> Comparison:
    _check_alike(model, against)
    cells = read_cells(data, known=model.known)
    ours, theirs = model.evaluator.read(cells), against.evaluator.read(cells)
    notices = list(dict.fromkeys([*ours.notices, *theirs.notices]))
    seen = _trained_on(model, ours) | _trained_on(against, theirs)
    fresh = ours.known & theirs.known & ~seen
    if not fresh.any():
        raise InputError(
            f"One model or the other trained on {counted(int(seen.sum()), 'row')} of the "
            f"{cells.rows:,}, and no labelled row is left; compare them on newer rows."
        )
    if seen.any():
        message = f"Left out: {counted(int(seen.sum()), 'row')} that a model trained on."
        notices.append(Notice("rows_seen_in_training", message))
    first = model.evaluator.outcomes(ours.x[fresh], ours.y[fresh])
    second = _in_same_terms(first, model, against, against.outputs(theirs.x[fresh]))
    own, other = (model.scorer.definition.prepare(each) for each in (first, second))
    weight, units = ours.weight[fresh], np.unique(ours.groups[fresh], return_inverse=True)[1]
    difference = own(weight) - other(weight)
    if not math.isfinite(difference):
        message = (
            f"The metric {model.scorer.metric} is undefined for one model or both on these rows, "
            "as when they hold one class or a prediction is outside the metric's range."
        )
        notices.append(Notice("not_scored", message))
    margin = math.nan
    if units.max() + 1 >= FEWEST_UNITS:
        margin = jackknife_margin(lambda each: own(each) - other(each), weight, units)
    gain = difference if model.scorer.higher_is_better else -difference
    has_interval = math.isfinite(difference + margin)
    return Comparison(
        metric=model.scorer.metric,
        higher_is_better=model.scorer.higher_is_better,
        rows=len(weight),
        score=defined(own(weight)),
        against_score=defined(other(weight)),
        difference=defined(difference),
        difference_interval=(difference - margin, difference + margin) if has_interval else None,
        verdict="better" if gain > margin else "worse" if gain < -margin else "unclear",
        warnings=notices,
    )


def _check_alike(model: Model, against: Model) -> None:
    first, second = model.report, against.report
    if first.target.casefold() != second.target.casefold():
        raise InputError(
            f"The models have different targets, {quote(first.target)} and "
            f"{quote(second.target)}, so their scores cannot be compared."
        )
    if first.task != second.task:
        raise InputError(
            f"The models have different tasks, {first.task} and {second.task}, so their scores "
            "cannot be compared."
        )


def _in_same_terms(first: Outcomes, model: Model, against: Model, outputs: Floats) -> Outcomes:
    """Give the other model's outputs, and its own decisions, in this model's order of classes."""
    if against.target.classes is None:
        return replace(first, predicted=outputs)
    places = np.full(outputs.shape[1], -1)
    for at, label in enumerate(against.target.values):
        with suppress(InputError):
            places[at] = model.target.position(label)
    predicted = np.zeros_like(first.predicted)
    predicted[:, places[places >= 0]] = outputs[:, places >= 0]
    labels = places[against.decision.labels(outputs)]
    wrong = (first.classes + 1) % predicted.shape[1]  # A class that only it knows is never right.
    return replace(first, predicted=predicted, labels=np.where(labels >= 0, labels, wrong))


def _trained_on(model: Model, rows: LabelledRows) -> Mask:
    """Find the training rows.

    Where few distinct rows exist, a match proves nothing, so it takes a run of matches in the
    training order that is too long for chance.
    """
    prints, training = labelled(fingerprints(rows.x), rows.y)[rows.known], model.trained_on
    shares = np.unique(training, return_counts=True)[1] / len(training)
    length = 1
    if len(shares) * NATURAL_COPIES <= len(training):
        surprise = -math.log(min(float(shares @ shares), 0.99))
        needed = math.ceil(math.log(1e3 * len(training) * len(prints)) / surprise)
        length = min(needed, LONGEST_RUN, len(training), len(prints))
    starts = np.isin(_runs(prints, length), _runs(training, length))
    seen = np.zeros(len(rows.y), np.bool_)
    seen[rows.known] = np.convolve(starts, np.ones(length)) > 0
    return seen


def _runs(prints: NDArray[np.uint64], length: int) -> NDArray[np.uint64]:
    """Return a fingerprint for each run of consecutive rows."""
    runs = np.zeros(len(prints) - length + 1, np.uint64)
    for start in range(length):
        runs = runs * _BASE + prints[start : start + len(runs)]
    return runs
