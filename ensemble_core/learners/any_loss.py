"""Training any learner for the job's loss, whether or not it can minimise that loss itself.

A learner of squared error already aims at the mean, as a deviance does. For a quantile, a quick
booster of that loss gives a pilot prediction, and the learner is fitted to a Newton step from it.
"""

import hashlib
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.trees.learner import ExtraTrees, Forest, Tree
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.validation.sampling import at_most, fold_numbers

_LEAF_ROWS = 15
_PILOT_ROWS = 15_000
_KEPT_VALUES = 4_000_000


def fit_for_loss(learner: Learner, data: TrainingSet, sample: Sample) -> Fit:
    """Fit for `data.loss`. Training calls this, and never `Learner.fit` itself."""
    if isinstance(learner, Tree | Forest | ExtraTrees) and learner.min_leaf is None:
        learner = _with_leaves_for_loss(learner, data, sample)
    if data.loss.aims_at_mean or learner.minimises_loss(data.outline):
        return learner.fit(data, sample)
    pilot = _pilot(learner.features, data, sample)
    y, factors = data.loss.as_squared(data.y, pilot, data.weight * sample.counts)
    weight: Floats = data.weight * factors
    return learner.fit(
        replace(data, y=y, weight=weight / weight.mean(), loss=SQUARED_ERROR), sample
    )


def _with_leaves_for_loss(tree: Learner, data: TrainingSet, sample: Sample) -> Learner:
    """Return the tree learner with leaves that are large enough for the loss.

    A leaf of one row has no quantile, and under a deviance a leaf of zeros is far too sure.
    """
    if data.loss == SQUARED_ERROR:
        return tree
    y = data.y[sample.counts > 0]
    needed = data.loss.rows_needed
    if data.loss.is_multiplicative:
        needed = int(np.count_nonzero(y == 0)) / max(int(np.count_nonzero(y)), 1)
    leaf = int(min(_LEAF_ROWS * needed, len(y) / 20))
    return tree.model_copy(update={"min_leaf": leaf}) if leaf > 1 else tree


def _pilot(columns: tuple[str, ...] | None, data: TrainingSet, sample: Sample) -> Floats:
    """Return pilot predictions.

    Each half of the sample predicts the other, since errors on training rows are too small.
    Learners on the same rows share a pilot, so it takes no seed from any of them.
    """
    kept: dict[object, Floats] = data.shared("pilots", dict)
    key = columns, hashlib.sha256(sample.counts.tobytes()).digest()
    if key in kept:
        return kept[key]
    rows = np.flatnonzero(sample.counts)
    half = fold_numbers(data.units[rows], None, 2, seed=0)
    halves = [rows[half == 0], rows[half == 1]] if half.any() else [rows, rows]
    fits = [_boosted(columns, data, sample, each) for each in halves]
    first, second = (fit.predictor.predict(data.x)[:, 0] for fit in fits)
    pilot = (first + second) / 2
    pilot[halves[0]], pilot[halves[1]] = second[halves[0]], first[halves[1]]
    if (len(kept) + 1) * data.rows <= _KEPT_VALUES and not any(fit.cut_short for fit in fits):
        kept[key] = pilot
    return pilot


def _boosted(
    columns: tuple[str, ...] | None, data: TrainingSet, sample: Sample, rows: Indices
) -> Fit:
    rows, counts = rows[at_most(len(rows), _PILOT_ROWS)], np.zeros(data.rows)
    counts[rows] = sample.counts[rows]
    booster = Boosting(
        features=columns,
        rounds=int(np.clip(len(rows) // 60, 25, 100)),
        learning_rate=0.2,
        leaves=int(np.clip(len(rows) // 300, 5, 31)),
        max_features=1.0,
        log_scale=True,
    )
    free = data.shared("unconstrained", data.without_monotone)
    return booster.fit(free, Sample(counts, 0, deadline=sample.deadline, threads=sample.threads))
