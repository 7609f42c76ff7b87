"""L-BFGS, written here because SciPy's takes longer to set up than a small fit takes in all."""

from collections.abc import Callable

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.learners.shared.lbfgs_jit import quasi_newton

_MEMORY = 12
_MAX_STEPS = 500


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    tolerance: float,
    deadline: float,
) -> tuple[Floats, bool]:
    """Minimise until a step's expected gain is below `tolerance`. Return the point, and whether the
    deadline cut the search short."""
    moves, changes = np.empty((2, _MEMORY, len(point)))
    loss, gradient = objective(point)
    known = 0
    for _ in range(_MAX_STEPS):
        step = gradient.copy()
        quasi_newton(moves, changes, known, step)
        promise = step @ gradient
        while promise > tolerance:
            new_loss, new_gradient = objective(point - step)
            if new_loss <= loss - 1e-4 * promise:
                break
            step, promise = step / 4, promise / 4
        else:
            break
        change = new_gradient - gradient
        if step @ change < 0:
            moves[known % _MEMORY], changes[known % _MEMORY] = -step, change
            known += 1
        point, loss, gradient = point - step, new_loss, new_gradient
        if awake.now() > deadline:
            return point, True
    return point, False
