"""Blend weights and calibration for a regression whose loss is not squared error."""

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.fitted import Blend, ShiftedBlend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.validation.sampling import at_most

MOST_ROWS = 50_000
NEAR_BEST = 1.5
Bounds = list[tuple[float | None, float | None]]


def least_loss_weights(matrix: HeldOutMatrix, least: float | None, sums_to_one: bool) -> Floats:
    matrix = matrix.take(at_most(len(matrix.rows), MOST_ROWS))
    terms, loss = matrix.predictions[:, :, 0], matrix.data.loss
    # One very bad member would dominate an even start, so only those near the best are in it.
    losses = np.array([matrix.weight @ loss.of(matrix.y, each) for each in terms])
    is_near = ~(losses > NEAR_BEST * np.nanmin(losses))
    bounds: Bounds = [(least, None)] * len(terms)
    return _minimised(matrix, terms, is_near / is_near.sum(), bounds, sums_to_one)


def shifted(blend: Blend, matrix: HeldOutMatrix) -> ShiftedBlend:
    """Stretch and shift a blend to its least loss. A multiplicative loss takes no shift."""
    matrix = matrix.take(at_most(len(matrix.rows), MOST_ROWS))
    blended = matrix.combined(blend)[:, 0]
    is_multiplicative = matrix.data.loss.is_multiplicative
    centre = 0.0 if is_multiplicative else float(np.median(blended))
    unit = 0.0 if is_multiplicative else float(np.abs(matrix.y - blended).mean())
    terms = np.array([blended - centre, np.full(len(blended), unit)])
    bounds: Bounds = [(0.5, 2.0), (None, None)]
    scale, shift = _minimised(matrix, terms, np.array([1.0, 0.0]), bounds, offset=centre).tolist()
    shift = centre * (1 - scale) + unit * shift
    return ShiftedBlend(blend.members, blend.weights, scale=scale, shift=shift)


def _minimised(
    matrix: HeldOutMatrix,
    terms: Floats,
    start: Floats,
    bounds: Bounds,
    sums_to_one: bool = False,
    offset: float = 0.0,
) -> Floats:
    """Return the weights of the terms (terms by rows) whose sum has the least loss."""
    from scipy.optimize import LinearConstraint, minimize

    loss, y = matrix.data.loss, matrix.y
    first = matrix.weight @ loss.of(y, offset + start @ terms)
    if not 0 < first < np.inf:
        return start
    share = matrix.weight / first

    def objective(weights: Floats) -> tuple[float, Floats]:
        total = offset + weights @ terms
        return float(share @ loss.of(y, total)), terms @ (share * loss.slope(y, total))

    constraints = [LinearConstraint(np.ones(len(start)), 1, 1)] if sums_to_one else []
    found = minimize(
        objective, start, jac=True, method="SLSQP", bounds=bounds, constraints=constraints, tol=1e-8
    )
    lowest = [-np.inf if low is None else low for low, _ in bounds]
    return np.maximum(found.x, lowest) if found.fun <= 1 else start
