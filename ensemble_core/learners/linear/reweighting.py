"""Linear models of a quantile or a deviance, by iteratively reweighted least squares."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.linear.predictor import LinearPredictor
from ensemble_core.scoring.losses import Loss

_MOST_STEPS, _MOST_HALVINGS = 30, 16
_TOLERANCE = 2e-5  # A step that changes the loss by less than this share is the last.
_SMOOTHING = 0.02  # An error below this share of the mean error counts as squared.
_LOG_RANGE = 25.0  # A mean stays within this many powers of e below the largest.
# One far value would be exponentiated, so no mean is above this multiple of the largest target.
_MOST_GROWTH = 10.0

Solve = Callable[[TrainingSet], tuple[LinearPredictor, bool]]


def reweighted(data: TrainingSet, sample: Sample, solve: Solve) -> tuple[LinearPredictor, bool]:
    """`solve` fits least squares. Return the predictor, and whether the deadline cut it short."""
    rows, loss = np.flatnonzero(sample.counts), data.loss
    x, y, weight = data.x[rows], data.y[rows], (data.weight * sample.counts)[rows]
    start = loss.best_constant(y, weight)
    start = np.log(max(start, 1e-100)) if loss.is_multiplicative else start
    scores, fitted, before = np.full(len(y), start), None, np.inf
    targets, factors = np.zeros(data.rows), np.ones(data.rows)
    for _ in range(_MOST_STEPS):
        targets[rows], factors[rows] = _least_squares_problem(loss, y, scores)
        solved, cut_short = solve(replace(data, y=targets, weight=data.weight * factors))
        aim = solved.predict(x)[:, 0]
        if loss.is_multiplicative:
            last = fitted or _shifted(replace(solved, weights=0 * solved.weights), start)
            share, after = _safe_step(loss, y, weight, scores, aim)
            scores = scores + share * (aim - scores)
            fitted = replace(last, weights=last.weights + share * (solved.weights - last.weights))
        else:
            # The best intercept is known exactly, and setting it saves many steps.
            shift = loss.best_constant(y - aim, weight)
            scores, fitted = aim + shift, _shifted(solved, shift)
            after = float(weight @ loss.of(y, scores))
        if abs(before - after) <= _TOLERANCE * after:
            break
        if cut_short := cut_short or awake.now() > sample.deadline:
            break
        before = after
    assert fitted is not None
    if loss.is_multiplicative:
        highest = float(np.log(max(_MOST_GROWTH * y.max(), 1e-100)))
        fitted = replace(fitted, exponential=True, highest=highest)
    return fitted, cut_short


def _least_squares_problem(loss: Loss, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Return the targets, and factors for the weights, of the next step from these scores."""
    if not loss.is_multiplicative:
        return y, _quantile_factors(loss.slope(y, scores), y - scores)
    means = np.exp(np.maximum(scores, scores.max() - _LOG_RANGE))
    return scores + y / means - 1, (means / means.mean()) ** loss.degree


@np.errstate(all="ignore")
def _safe_step(
    loss: Loss, y: Floats, weight: Floats, scores: Floats, aim: Floats
) -> tuple[float, float]:
    """Halve the step while that helps, since one large amount can throw a whole step far out.

    Return the share of the step to take, and the loss after it.
    """

    def loss_at(share: float) -> float:
        return float(weight @ loss.of(y, np.exp(scores + share * (aim - scores))))

    best = 0.0, loss_at(0)
    for share in 0.5 ** np.arange(_MOST_HALVINGS):
        if (tried := loss_at(share)) < best[1]:
            best = share, tried
        elif best[0]:
            break
    return best


def _quantile_factors(slopes: Floats, errors: Floats) -> Floats:
    sizes = np.abs(errors)
    return 2 * np.abs(slopes) / np.maximum(sizes / (sizes.mean() or 1.0), _SMOOTHING)


def _shifted(fitted: LinearPredictor, shift: float) -> LinearPredictor:
    weights = fitted.weights.copy()
    weights[:, :, 0] += shift
    return replace(fitted, weights=weights)
