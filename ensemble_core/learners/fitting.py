"""Fitting a learner that has no other folds to learn its length from."""

import time
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.validation.sampling import random_part

WATCHED_SHARE = 0.15
MOST_WATCHED = 20_000
FEWEST_TO_WATCH = 60


def watched_part(data: TrainingSet, rows: Indices, most: int, seed: int) -> Mask | None:
    """Which of `rows` to set aside for judging when to stop, or None if none can be spared."""
    if len(rows) < FEWEST_TO_WATCH:
        return None
    strata = data.y[rows] if data.n_classes else None
    part = random_part(data.units[rows], strata, min(WATCHED_SHARE, most / len(rows)), seed)
    return None if part.all() else part


def fit_alone(learner: Learner, data: TrainingSet, sample: Sample) -> Fit:
    """A learner that stops early watches a part of its own sample, never the held-out rows."""
    if not learner.stops_early:
        return learner.fit(data, sample)
    rows = np.flatnonzero(sample.counts)
    part = watched_part(data, rows, MOST_WATCHED, sample.seed)
    if part is None:
        return learner.fit(data, sample)
    watch = rows[part]
    counts = sample.counts.copy()
    counts[watch] = 0
    fit = learner.fit(data, replace(sample, counts=counts, watch=watch))
    assert fit.curve is not None
    return replace(fit, predictor=learner.shorten(fit.predictor, int(fit.curve.argmin()) + 1))


def share_of_time(deadline: float, share: float) -> float:
    """A nearer deadline, which leaves the rest of the time for later work."""
    now = time.time()
    return min(deadline, now + (deadline - now) * share)
