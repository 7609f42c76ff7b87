"""The ways to choose a blend's weights. Selection is the case of a single weight."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.any_loss import least_loss_weights, shifted
from ensemble_core.combiners.fitted import FLOOR, Blend, CalibratedBlend, as_votes
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.scoring.metrics import as_outputs
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.validation.sampling import Bootstrap, at_most

Weights = Literal["convex", "uniform", "nonnegative", "unconstrained", "greedy"]

GREEDY_ROUNDS = 40
GREEDY_ROWS = 30_000
NEGLIGIBLE = 1e-7
# Giving one member all the weight costs as much as the loss of this many rows.
SHRINK_ROWS = 25.0
# With fewer groups than this, weights are averaged over resamples of the groups.
FEW_GROUPS, RESAMPLES, RESAMPLED_ROWS = 300, 12, 5000
CALIBRATION_CELLS = 300_000  # This counts rows times classes.


def fit_blend(matrix: HeldOutMatrix, scorer: Scorer, weights: Weights, hard: bool = False) -> Blend:
    if hard:
        matrix = HeldOutMatrix(matrix.data, matrix.rows, list(as_votes(matrix.predictions)))
    rules: dict[Weights, Callable[[HeldOutMatrix], Floats]] = {
        "uniform": uniform,
        "convex": convex,
        "nonnegative": nonnegative,
        "unconstrained": unconstrained,
        "greedy": lambda matrix: greedy(matrix, scorer, GREEDY_ROUNDS),
    }
    floored = scorer.n_classes > 0 and weights in ("nonnegative", "unconstrained")
    return replace(as_blend(rules[weights](matrix)), hard=hard, floored=floored)


def best_weights(matrix: HeldOutMatrix, scorer: Scorer) -> Floats:
    """Return convex weights for the job's loss. For ranks or labels, squared error is steadier."""
    by_squares = scorer.definition.blend_loss != "log"
    return np.mean([convex(each, by_squares, SHRINK_ROWS) for each in _resamples(matrix)], axis=0)


def _resamples(matrix: HeldOutMatrix) -> list[HeldOutMatrix]:
    """Resample the groups if there are few of them.

    Many rows from a few groups are little evidence, and one odd group could set the weights.
    """
    groups = len(np.unique(matrix.data.units[matrix.rows]))
    if not 1 < groups < min(FEW_GROUPS, len(matrix.rows) / 2):
        return [matrix]
    matrix = matrix.take(at_most(len(matrix.rows), RESAMPLED_ROWS))
    positions = np.arange(len(matrix.rows))
    bootstrap = Bootstrap(matrix.data.units[matrix.rows], np.ones(len(positions)))
    draws = (bootstrap.draw(seed).astype(np.int64) for seed in range(RESAMPLES))
    return [matrix.take(np.repeat(positions, counts)) for counts in draws]


def fit_selection(matrix: HeldOutMatrix, scorer: Scorer) -> Blend:
    errors = [scorer.error(matrix.y, each, matrix.weight) for each in matrix.predictions]
    return Blend((int(np.argmin(errors)),), (1.0,))


def as_blend(weights: Floats) -> Blend:
    used = np.flatnonzero(weights) if weights.any() else np.zeros(1, np.int64)
    return Blend(tuple(used.tolist()), tuple(weights[used].tolist()))


def uniform(matrix: HeldOutMatrix) -> Floats:
    return np.full(len(matrix.predictions), 1 / len(matrix.predictions))


def _weighted(matrix: HeldOutMatrix) -> tuple[Floats, Floats]:
    """Return the least-squares problem: a column for each member, and the targets."""
    root = np.sqrt(matrix.weight)[:, None]
    design = (matrix.predictions * root).reshape(len(matrix.predictions), -1).T
    return design, (as_outputs(matrix.y, matrix.data.n_classes) * root).ravel()


def unconstrained(matrix: HeldOutMatrix) -> Floats:
    if matrix.data.loss != SQUARED_ERROR:
        return least_loss_weights(matrix, least=None, sums_to_one=False)
    return np.asarray(np.linalg.lstsq(*_weighted(matrix))[0], np.float64)


def nonnegative(matrix: HeldOutMatrix) -> Floats:
    if matrix.data.loss != SQUARED_ERROR:
        return least_loss_weights(matrix, least=0.0, sums_to_one=False)
    return _nnls(*_weighted(matrix))


def _nnls(design: Floats, target: Floats) -> Floats:
    from scipy.optimize import nnls

    scale = np.abs(design).max() or 1.0
    weights: Floats = nnls(design / scale, target / scale, maxiter=100 * design.shape[1])[0]
    return weights


def convex(matrix: HeldOutMatrix, by_squares: bool = False, shrink: float = 0.0) -> Floats:
    """Squared error and log loss have a non-negative problem whose answer need only be rescaled.

    For these two, `shrink` pulls the weights towards each other, which matters only with few rows.
    """
    if len(matrix.predictions) == 1:
        return np.ones(1)
    if matrix.data.loss != SQUARED_ERROR:
        weights = least_loss_weights(matrix, least=0.0, sums_to_one=True)
    elif by_squares or not matrix.data.n_classes:
        weights = _least_squared_error(matrix, shrink)
    else:
        weights = _least_log_loss(matrix, shrink)
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    return weights / weights.sum()


def _least_squared_error(matrix: HeldOutMatrix, shrink: float) -> Floats:
    design, target = _weighted(matrix)
    errors = design - target[:, None]
    errors /= np.abs(errors).max() or 1.0
    errors /= np.linalg.norm(errors, axis=0).min() or 1.0
    # The best member's errors now have a length of 1, unless it has none.
    pull = np.sqrt(shrink / len(matrix.rows)) * np.linalg.norm(errors, axis=0).min()
    design = np.vstack([errors, pull * np.eye(errors.shape[1]), np.ones(errors.shape[1])])
    return _nnls(design, np.append(np.zeros(len(design) - 1), 1))


def _least_log_loss(matrix: HeldOutMatrix, shrink: float) -> Floats:
    from scipy.optimize import minimize

    given = matrix.predictions[:, np.arange(len(matrix.y)), matrix.y.astype(np.int64)] + FLOOR
    share = matrix.weight / matrix.weight.sum()

    def loss(weights: Floats) -> tuple[float, Floats]:
        blended = weights @ given + 1e-12
        pull = shrink / len(share) * weights
        value = weights.sum() - share @ np.log(blended) + pull @ weights / 2
        return value, 1 - given @ (share / blended) + pull

    start = uniform(matrix)
    bounds = [(0, None)] * len(start)
    weights: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    return weights


def greedy(matrix: HeldOutMatrix, scorer: Scorer, rounds: int) -> Floats:
    """Add the member that helps most, again and again, and keep the best blend on the way."""
    matrix = matrix.take(at_most(len(matrix.rows), GREEDY_ROWS))
    total, picks, errors = np.zeros_like(matrix.predictions[0]), [], []
    for size in range(1, rounds + 1):
        tried = [
            scorer.error(matrix.y, (total + each) / size, matrix.weight)
            for each in matrix.predictions
        ]
        picks.append(int(np.argmin(tried)))
        errors.append(min(tried))
        total += matrix.predictions[picks[-1]]
    best = picks[: int(np.argmin(errors)) + 1]
    return np.bincount(best, minlength=len(matrix.predictions)) / len(best)


def calibrated(blend: Blend, matrix: HeldOutMatrix) -> Blend:
    """Calibrate a blend for the job's loss. It keeps the order of the rows, and so `monotone`."""
    if matrix.data.n_classes:
        return _calibrated_classes(blend, matrix)
    return blend if matrix.data.loss == SQUARED_ERROR else shifted(blend, matrix)


def _calibrated_classes(blend: Blend, matrix: HeldOutMatrix) -> CalibratedBlend:
    """Fit a temperature and a shift for each class, both shrunk towards changing nothing."""
    from scipy.optimize import minimize

    matrix = matrix.take(at_most(len(matrix.rows), CALIBRATION_CELLS // matrix.data.n_classes))
    logs = np.log(matrix.combined(blend) + FLOOR)
    share, labels = matrix.weight / matrix.weight.sum(), matrix.y.astype(np.int64)
    observed = np.append(
        share @ logs[np.arange(len(logs)), labels], np.bincount(labels, share, logs.shape[1])
    )
    pull = np.append(10.0, np.full(logs.shape[1], 100.0)) / len(logs)
    start = np.append(1.0, np.zeros(logs.shape[1]))

    def loss(values: Floats) -> tuple[float, Floats]:
        powers, scale, moved = np.exp(values[0] * logs), np.exp(values[1:]), values - start
        totals = powers @ scale
        each = share / totals
        expected = np.append(each @ (powers * logs) @ scale, each @ powers * scale)
        log_loss = share @ np.log(totals) - observed @ values
        return log_loss + pull @ moved**2 / 2, expected - observed + pull * moved

    bounds = [(0.05, 4.0)] + [(-5.0, 5.0)] * logs.shape[1]
    power, *shifts = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()
    scale = tuple(np.exp(shifts).tolist())
    return CalibratedBlend(blend.members, blend.weights, power=power, class_scale=scale)
