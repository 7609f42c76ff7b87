"""SciPy's float32 LAPACK, called through ctypes because SciPy's own wrappers hold the GIL.

Each routine works in place on the lower triangle of a square matrix in C order.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address

from ensemble_core.learners.shared.embedding_jit import Singles


def cholesky(matrix: Singles) -> None:
    """Factor the matrix, or raise `LinAlgError` if it is not positive definite."""
    _call("spotrf", matrix, b"U")


def invert_factor(factor: Singles) -> None:
    _call("strtri", factor, b"U", b"N")


def invert_from_factor(factor: Singles) -> None:
    _call("spotri", factor, b"U")


def _call(name: str, matrix: Singles, *flags: bytes) -> None:
    assert matrix.dtype == np.float32 and matrix.flags.c_contiguous
    size, status = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    _routine(name, len(flags) + 4)(*flags, size, matrix.ctypes.data, size, ctypes.byref(status))
    if status.value:
        raise np.linalg.LinAlgError(f"{name} failed with status {status.value}")


@cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
