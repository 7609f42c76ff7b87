"""Training any learner for the job's loss, whether or not it can minimise that loss itself.

A learner of squared error already aims at the mean, as a deviance does. For a quantile, a quick
booster of that loss gives a pilot prediction, and the learner is fitted to a Newton step from it.
"""

import hashlib
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.predictor import Predictor
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.validation.sampling import at_most

_PILOT_ROWS = 30_000
_PILOTS_KEPT = 32


def fit_for_loss(learner: Learner, data: TrainingSet, sample: Sample) -> Fit:
    """Fit for `data.loss`. Training calls this, and never `Learner.fit` itself."""
    if data.loss.aims_at_mean or learner.minimises_loss(data.outline):
        return learner.fit(data, sample)
    pilot = _pilot(learner.features, data, sample).predict(data.x)[:, 0]
    y, factors = data.loss.as_squared(data.y, pilot, data.weight * sample.counts)
    weight: Floats = data.weight * factors
    return learner.fit(
        replace(data, y=y, weight=weight / weight.mean(), loss=SQUARED_ERROR), sample
    )


def _pilot(columns: tuple[str, ...] | None, data: TrainingSet, sample: Sample) -> Predictor:
    """Learners on the same rows share a pilot, so it takes no seed from any of them."""
    kept: dict[object, Predictor] = data.shared("pilots", dict)
    key = columns, hashlib.sha256(sample.counts.tobytes()).digest()
    if key in kept:
        return kept[key]
    rows, counts = np.flatnonzero(sample.counts), np.zeros(data.rows)
    rows = rows[at_most(len(rows), _PILOT_ROWS)]
    counts[rows] = sample.counts[rows]
    booster = Boosting(
        features=columns,
        rounds=int(np.clip(len(rows) // 100, 40, 120)),
        learning_rate=0.15,
        leaves=int(np.clip(len(rows) // 400, 6, 31)),
        max_features=1.0,
        log_scale=True,
    )
    free = data.shared("unconstrained", data.without_monotone)
    fit = booster.fit(free, Sample(counts, 0, deadline=sample.deadline, threads=sample.threads))
    if len(kept) < _PILOTS_KEPT and not fit.cut_short:
        kept[key] = fit.predictor
    return fit.predictor
