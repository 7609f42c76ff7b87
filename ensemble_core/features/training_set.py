"""The numeric form of a table, which is all that learners see."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.scoring.losses import SQUARED_ERROR, Loss

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Feature:
    """One column of the feature matrix. A date or a text column gives several."""

    name: str
    column: str
    # A category holds codes below `levels`, commonest first. A number has no levels.
    levels: int = 0
    # As the feature rises, the last output may only rise (1) or only fall (-1). 0 leaves it free.
    monotone: int = 0
    # It holds packed text, which means nothing as a number. See `features.letters`.
    holds_letters: bool = False

    @property
    def is_number(self) -> bool:
        return not self.levels and not self.holds_letters


@dataclass(frozen=True)
class Outline:
    """The size of a training set, which is known before its features are computed."""

    rows: int
    features: tuple[Feature, ...]
    n_classes: int  # This is 0 for regression.
    loss: Loss = SQUARED_ERROR

    @property
    def outputs(self) -> int:
        return max(self.n_classes, 1)

    @property
    def is_monotone(self) -> bool:
        return any(feature.monotone for feature in self.features)


@dataclass(frozen=True)
class TrainingSet:
    x: Floats  # The shape is (rows, features), in C order. NaN is missing or unseen.
    y: Floats  # These are values, or class numbers from 0.
    weight: Floats  # Weights are positive, with a mean of 1.
    units: Indices  # Rows that share a unit stay on one side of every split.
    features: tuple[Feature, ...]
    n_classes: int  # This is 0 for regression.
    loss: Loss = SQUARED_ERROR  # A regression minimises this. Classes ignore it.
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False, repr=False)

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def outputs(self) -> int:
        return max(self.n_classes, 1)

    @property
    def outline(self) -> Outline:
        return Outline(self.rows, self.features, self.n_classes, self.loss)

    @cached_property
    def levels(self) -> Indices:
        return np.array([feature.levels for feature in self.features], np.int64)

    def without_monotone(self) -> "TrainingSet":
        if not self.outline.is_monotone:
            return self
        return replace(self, features=tuple(replace(each, monotone=0) for each in self.features))

    def shared(self, key: Hashable, compute: Callable[[], Shared]) -> Shared:
        """Compute once what every fit needs. It must not look at `y`, or it would leak."""
        with self._lock:
            if key not in self._shared:
                self._shared[key] = compute()
            return self._shared[key]

    def __sizeof__(self) -> int:
        # Dask sends a large argument to each worker once, and not with every fit.
        return self.x.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        # The lock cannot travel to a cluster, and the shared work is cheaper to redo there.
        return type(self), tuple(getattr(self, each.name) for each in fields(self) if each.init)


def columns_of(features: Sequence[Feature]) -> dict[str, Indices]:
    """Map each column's name to the positions of its features."""
    positions: dict[str, list[int]] = {}
    for position, feature in enumerate(features):
        positions.setdefault(feature.column, []).append(position)
    return {column: np.array(each) for column, each in positions.items()}
