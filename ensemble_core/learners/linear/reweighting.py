"""Linear models of a quantile or a deviance, by iteratively reweighted least squares."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.linear.predictor import LinearPredictor

_MOST_STEPS = 30
_TOLERANCE = 2e-5  # A step that changes the loss by less than this share is the last.
_SMOOTHING = 0.02  # An error below this share of the mean error counts as squared.
_LOG_RANGE = 25.0  # A mean stays within this many powers of e below the largest target.

Solve = Callable[[TrainingSet], tuple[LinearPredictor, bool]]


def reweighted(data: TrainingSet, sample: Sample, solve: Solve) -> tuple[LinearPredictor, bool]:
    """`solve` fits least squares. Return the predictor, and whether the deadline cut it short."""
    rows, loss = np.flatnonzero(sample.counts), data.loss
    x, y, weight = data.x[rows], data.y[rows], (data.weight * sample.counts)[rows]
    predicted = np.full(len(y), loss.best_constant(y, weight))
    if loss.is_multiplicative:
        predicted = np.maximum((predicted + y) / 2, 1e-100)
    highest, before = np.log(predicted.max() * 4) if loss.is_multiplicative else 0.0, np.inf
    targets, factors = np.zeros(data.rows), np.ones(data.rows)
    for _ in range(_MOST_STEPS):
        if loss.is_multiplicative:
            targets[rows] = np.log(predicted) + y / predicted - 1
            factors[rows] = (predicted / predicted.mean()) ** loss.degree
        else:
            targets[rows], factors[rows] = (
                y,
                _quantile_factors(loss.slope(y, predicted), y - predicted),
            )
        fitted, cut_short = solve(replace(data, y=targets, weight=data.weight * factors))
        scores = fitted.predict(x)[:, 0]
        if loss.is_multiplicative:
            predicted = np.exp(scores.clip(highest - _LOG_RANGE, highest))
        else:
            # The best intercept is known exactly, and setting it saves many steps.
            shift = loss.best_constant(y - scores, weight)
            predicted, fitted = scores + shift, _shifted(fitted, shift)
        after = float(weight @ loss.of(y, predicted))
        if abs(before - after) <= _TOLERANCE * after:
            break
        if cut_short := cut_short or awake.now() > sample.deadline:
            break
        before = after
    return replace(fitted, exponential=loss.is_multiplicative), cut_short


def _quantile_factors(slopes: Floats, errors: Floats) -> Floats:
    sizes = np.abs(errors)
    return 2 * np.abs(slopes) / np.maximum(sizes / (sizes.mean() or 1.0), _SMOOTHING)


def _shifted(fitted: LinearPredictor, shift: float) -> LinearPredictor:
    weights = fitted.weights.copy()
    weights[:, :, 0] += shift
    return replace(fitted, weights=weights)
