"""Early stopping for a single fit, and deadlines for the parts of a fit."""

from dataclasses import replace

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.any_loss import fit_for_loss
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.validation.sampling import random_part

_VALIDATION_FRACTION = 0.15
_MAX_VALIDATION_ROWS = 20_000
_MIN_ROWS_TO_SPLIT = 60


def validation_mask(data: TrainingSet, rows: Indices, most: int, seed: int) -> Mask | None:
    """Choose which of `rows` are validation rows. Return None if too few would be left."""
    if len(rows) < _MIN_ROWS_TO_SPLIT:
        return None
    strata = data.y[rows] if data.n_classes else None
    part = random_part(data.units[rows], strata, min(_VALIDATION_FRACTION, most / len(rows)), seed)
    return None if part.all() else part


def fit_alone(learner: Learner, data: TrainingSet, sample: Sample) -> Fit:
    """Fit once. Early stopping takes its validation rows from the sample, not from held-out
    rows."""
    if not learner.stops_early:
        return fit_for_loss(learner, data, sample)
    rows = np.flatnonzero(sample.counts)
    part = validation_mask(data, rows, _MAX_VALIDATION_ROWS, sample.seed)
    if part is None:
        return fit_for_loss(learner, data, sample)
    watch = rows[part]
    counts = sample.counts.copy()
    counts[watch] = 0
    fit = fit_for_loss(learner, data, replace(sample, counts=counts, watch=watch))
    assert fit.curve is not None
    return replace(fit, predictor=learner.shorten(fit.predictor, int(fit.curve.argmin()) + 1))


def share_of_time(deadline: float, share: float) -> float:
    """Return the deadline for a step that may use this share of the remaining time."""
    now = awake.now()
    return min(deadline, now + (deadline - now) * share)
