"""Numbers combined in ways that a tree could only approach by a staircase of splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.learners.boosting.derived import Recipes
from ensemble_core.learners.boosting.derived_jit import LINEAR, PRODUCT, RATIO
from ensemble_core.learners.boosting.inputs import Made
from ensemble_core.learners.shared.bins import find_edges, pad_edges

_SAME_UNITS = 3.0  # numbers whose spreads are within this factor are added as they are
_OUTLIER = 4.0  # standard deviations
_COMPONENTS = 8


@dataclass(frozen=True)
class Combination:
    head: list[int]
    values: Floats  # on the rows that it was designed on
    terms: Floats = field(default_factory=lambda: np.empty((0, 3)))

    def made(self) -> Made:
        edges = pad_edges([find_edges(self.values)]).astype(np.float32)
        return Made(Recipes(np.array([self.head]), terms=self.terms, edges=edges))


class Numbers:
    """Some numeric features of `x`, known by their place in `features`."""

    def __init__(self, x: Floats, features: Sequence[int]) -> None:
        self._features, self._values = np.array(features, np.int64), x.T[list(features)]
        counts = np.maximum(np.isfinite(self._values).sum(axis=1), 1)
        self._means = np.nansum(self._values, axis=1) / counts
        self._centred = np.nan_to_num(self._values - self._means[:, None], posinf=0, neginf=0)
        spreads = np.sqrt((self._centred**2).sum(axis=1) / counts)
        self._spreads = np.where(spreads > 0, spreads, 1)

    def of_pair(self, a: int, b: int) -> Iterator[Combination]:
        """The ratio, product, sum and difference."""
        first, second = self._features[[a, b]]
        yield Combination([RATIO, first, second, 0, 0], self._values[a] / self._values[b])
        yield Combination([PRODUCT, first, second, 0, 0], self._values[a] * self._values[b])
        factor = self._spreads[a] / self._spreads[b]
        factor = 1 if 1 / _SAME_UNITS < factor < _SAME_UNITS else factor
        yield self._linear([a, b], np.array([1.0, factor]))
        yield self._linear([a, b], np.array([1.0, -factor]))

    def projections(self, targets: Floats) -> list[Combination]:
        """A ridge fit to each target, and the leading principal components."""
        width, rows = self._values.shape
        scaled = (self._centred / self._spreads[:, None]).clip(-_OUTLIER, _OUTLIER)
        covariance = scaled @ scaled.T / rows
        penalty = (0.01 + 2 * width / rows) * np.eye(width)
        centred = targets - targets.mean(axis=1, keepdims=True)
        fits = np.linalg.solve(covariance + penalty, scaled @ centred.T / rows).T
        components = np.linalg.eigh(covariance).eigenvectors.T[::-1][: min(_COMPONENTS, width // 3)]
        return [
            self._linear(list(range(width)), each / self._spreads) for each in (*fits, *components)
        ]

    def _linear(self, places: list[int], weights: Floats) -> Combination:
        terms = np.column_stack([self._features[places], self._means[places], weights])
        return Combination([LINEAR, 0, 0, len(places), 1], weights @ self._centred[places], terms)
