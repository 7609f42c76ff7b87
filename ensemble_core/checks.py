"""The terms in which a stored kind checks its arrays. A failed check raises ValueError."""

from typing import Any, NamedTuple

import numpy as np

# No count in a model comes near this, and sums of counts below it cannot overflow.
MAX_COUNT = 2**31


class Widths(NamedTuple):
    """The number of features that a part of a model is given, and of outputs that it must give."""

    features: int
    outputs: int


def require(*conditions: Any) -> None:
    """Every condition must hold, and one that is an array must hold throughout."""
    if not all(np.all(condition) for condition in conditions):
        raise ValueError("its values do not fit together")


def shaped(array: np.ndarray, *shape: int | None) -> None:
    """The array must have this shape, in which None stands for any length."""
    require(array.ndim == len(shape))
    require(*(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)))


def within(indices: Any, stop: Any = MAX_COUNT, start: int = 0) -> None:
    """Each index must be at least `start` and below `stop`, which NaN is not."""
    values = np.asarray(indices)
    require(values >= start, values < stop)


def offsets(starts: np.ndarray, total: int) -> None:
    """The positions must run in order from 0 to `total`."""
    within(starts, total + 1)
    require(starts.ndim == 1, starts[0] == 0, starts[-1] == total, np.diff(starts) >= 0)
