"""Fitting a learner that has no other folds to learn its length from."""

import time
from dataclasses import replace

import numpy as np

from ensemble_core.features import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.sampling import random_part

WATCHED_SHARE = 0.15
MOST_WATCHED = 20_000
FEWEST_TO_WATCH = 60


def fit_alone(learner: Learner, data: TrainingSet, sample: Sample) -> Fit:
    """A learner that stops early watches a part of its own sample, never the held-out rows."""
    if not learner.stops_early or np.count_nonzero(sample.counts) < FEWEST_TO_WATCH:
        return learner.fit(data, sample)
    rows = np.flatnonzero(sample.counts)
    strata = data.y[rows] if data.n_classes else None
    share = min(WATCHED_SHARE, MOST_WATCHED / len(rows))
    watch = rows[random_part(data.units[rows], strata, share, sample.seed)]
    if len(watch) == len(rows):
        return learner.fit(data, sample)
    counts = sample.counts.copy()
    counts[watch] = 0
    fit = learner.fit(data, replace(sample, counts=counts, watch=watch))
    assert fit.curve is not None
    return replace(fit, predictor=learner.shorten(fit.predictor, int(fit.curve.argmin()) + 1))


def share_of_time(deadline: float, share: float) -> float:
    """A nearer deadline, which leaves the rest of the time for later work."""
    now = time.time()
    return min(deadline, now + (deadline - now) * share)
