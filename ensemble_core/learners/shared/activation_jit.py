"""The activation of the hidden layers in networks and kernels."""

import numpy as np

from ensemble_core.jit.cache import compiled

_HALF, _ONE = np.float32(0.5), np.float32(1)


@compiled(error_model="numpy", inline="always")
def activate(value: np.float32) -> tuple[np.float32, np.float32]:
    """Return an activation like GELU, and its derivative. With no exponential, it vectorises."""
    inverse = _ONE / np.sqrt(_ONE + value * value)
    gate = _HALF + _HALF * value * inverse
    return value * gate, gate + _HALF * value * inverse * inverse * inverse
