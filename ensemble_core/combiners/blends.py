"""The ways to choose a blend's weights. Selection is the case of a single weight."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.fitted import FLOOR, Blend, CalibratedBlend, as_votes
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.scoring.metrics import as_outputs
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Weights
from ensemble_core.validation.sampling import at_most

GREEDY_ROUNDS = 40
GREEDY_ROWS = 30_000
NEGLIGIBLE = 1e-7
CALIBRATION_CELLS = 300_000  # rows times classes


def fit_blend(panel: HeldOutMatrix, scorer: Scorer, weights: Weights, hard: bool = False) -> Blend:
    if hard:
        panel = replace(panel, predictions=as_votes(panel.predictions))
    rules: dict[Weights, Callable[[HeldOutMatrix], Floats]] = {
        "uniform": uniform,
        "convex": convex,
        "nonnegative": nonnegative,
        "unconstrained": unconstrained,
        "greedy": lambda panel: greedy(panel, scorer, GREEDY_ROUNDS),
    }
    floored = scorer.n_classes > 0 and weights in ("nonnegative", "unconstrained")
    return replace(as_blend(rules[weights](panel)), hard=hard, floored=floored)


def fit_selection(panel: HeldOutMatrix, scorer: Scorer) -> Blend:
    errors = [scorer.error(panel.y, each, panel.weight) for each in panel.predictions]
    return Blend((int(np.argmin(errors)),), (1.0,))


def as_blend(weights: Floats) -> Blend:
    used = np.flatnonzero(weights) if weights.any() else np.zeros(1, np.int64)
    return Blend(tuple(used.tolist()), tuple(weights[used].tolist()))


def uniform(panel: HeldOutMatrix) -> Floats:
    return np.full(len(panel.predictions), 1 / len(panel.predictions))


def _weighted(panel: HeldOutMatrix) -> tuple[Floats, Floats]:
    """The least-squares problem: a column for each member, and the targets."""
    root = np.sqrt(panel.weight)[:, None]
    design = (panel.predictions * root).reshape(len(panel.predictions), -1).T
    return design, (as_outputs(panel.y, panel.data.n_classes) * root).ravel()


def unconstrained(panel: HeldOutMatrix) -> Floats:
    return np.asarray(np.linalg.lstsq(*_weighted(panel))[0], np.float64)


def nonnegative(panel: HeldOutMatrix) -> Floats:
    return _nnls(*_weighted(panel))


def _nnls(design: Floats, target: Floats) -> Floats:
    from scipy.optimize import nnls

    scale = np.abs(design).max() or 1.0
    weights: Floats = nnls(design / scale, target / scale, maxiter=100 * design.shape[1])[0]
    return weights


def convex(panel: HeldOutMatrix, by_squares: bool = False) -> Floats:
    """Both losses have a non-negative problem whose answer, rescaled, is the convex one."""
    if len(panel.predictions) == 1:
        return np.ones(1)
    by_squares = by_squares or not panel.data.n_classes
    weights = _least_squared_error(panel) if by_squares else _least_log_loss(panel)
    weights[weights < NEGLIGIBLE * weights.sum()] = 0
    return weights / weights.sum()


def _least_squared_error(panel: HeldOutMatrix) -> Floats:
    design, target = _weighted(panel)
    errors = design - target[:, None]
    errors /= np.abs(errors).max() or 1.0
    errors /= np.linalg.norm(errors, axis=0).min() or 1.0
    return _nnls(np.vstack([errors, np.ones(errors.shape[1])]), np.append(0 * target, 1))


def _least_log_loss(panel: HeldOutMatrix) -> Floats:
    from scipy.optimize import minimize

    given = panel.predictions[:, np.arange(len(panel.y)), panel.y.astype(np.int64)] + FLOOR
    share = panel.weight / panel.weight.sum()

    def loss(weights: Floats) -> tuple[float, Floats]:
        blended = weights @ given + 1e-12
        return weights.sum() - share @ np.log(blended), 1 - given @ (share / blended)

    start = uniform(panel)
    bounds = [(0, None)] * len(start)
    weights: Floats = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9).x
    return weights


def greedy(panel: HeldOutMatrix, scorer: Scorer, rounds: int) -> Floats:
    """Add the member that helps most, again and again, and keep the best blend on the way."""
    panel = panel.take(at_most(len(panel.rows), GREEDY_ROWS))
    total, picks, errors = np.zeros_like(panel.predictions[0]), [], []
    for size in range(1, rounds + 1):
        tried = [
            scorer.error(panel.y, (total + each) / size, panel.weight) for each in panel.predictions
        ]
        picks.append(int(np.argmin(tried)))
        errors.append(min(tried))
        total += panel.predictions[picks[-1]]
    best = picks[: int(np.argmin(errors)) + 1]
    return np.bincount(best, minlength=len(panel.predictions)) / len(best)


def calibrated(blend: Blend, panel: HeldOutMatrix) -> CalibratedBlend:
    """A temperature and a shift for each class, both held towards changing nothing."""
    from scipy.optimize import minimize

    panel = panel.take(at_most(len(panel.rows), CALIBRATION_CELLS // panel.data.n_classes))
    logs = np.log(panel.combined(blend) + FLOOR)
    share, labels = panel.weight / panel.weight.sum(), panel.y.astype(np.int64)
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
