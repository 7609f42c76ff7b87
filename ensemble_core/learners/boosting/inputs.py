"""The matrix of bin codes that LightGBM trains on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.boosting.derived import Recipes
from ensemble_core.learners.shared.bins import shared_codes
from ensemble_core.threads import blocks

_BLOCK_ROWS = 4096
_QUANTILE_ROWS = 2000


def spaced(values: np.ndarray, most: int) -> np.ndarray:
    return values[:: len(values) // most + 1]


def quantile_edges(values: Floats, bins: int) -> Floats:
    ordered = np.sort(spaced(values, _QUANTILE_ROWS))
    return ordered[np.arange(1, bins) * len(ordered) // bins]


@dataclass(frozen=True)
class Made:
    recipe: Recipes
    # For the training rows, in place of a recipe that has seen their targets.
    out_of_fold: Bytes | None = None


@dataclass(frozen=True)
class Inputs:
    """The usable features, then the made ones."""

    data: TrainingSet
    rows: Indices  # that train
    features: Indices
    made: Sequence[Made] = ()

    @cached_property
    def sources(self) -> Indices:
        """Where each input is among all the features followed by the made ones."""
        return np.append(self.features, len(self.data.features) + np.arange(len(self.made)))

    @cached_property
    def categorical(self) -> Mask:
        levels = [self.data.features[feature].levels for feature in self.features]
        return np.array(levels + [0] * len(self.made)) > 0

    @cached_property
    def centres(self) -> Indices:
        """Taken from each number's codes. Where it never met a missing value, LightGBM reads
        one as 0, which is then the median instead of an extreme."""
        codes = self._codes(spaced(self.rows, _QUANTILE_ROWS))
        return np.where(self.categorical, 0, np.median(codes, axis=1)).astype(int)

    def matrix(self, rows: Indices, training: bool = False) -> NDArray[np.float32]:
        matrix = np.empty((len(rows), len(self.sources)), np.float32)
        for block in blocks(len(rows), _BLOCK_ROWS):
            codes = self._codes(rows[block])
            for position, made in enumerate(self.made, len(self.features)):
                if training and made.out_of_fold is not None:
                    codes[position] = made.out_of_fold[block]
            values = np.subtract(codes, self.centres[:, None], dtype=np.float32)
            # To a category, missing is one more level.
            values[(codes == 0) & ~self.categorical[:, None]] = np.nan
            matrix[block] = values.T
        return matrix

    @cached_property
    def _recipes(self) -> Recipes:
        return Recipes.join([made.recipe for made in self.made])

    def _codes(self, rows: Indices) -> Bytes:
        codes = shared_codes(self.data).codes.take(rows, axis=1)
        if self.made:
            codes = self._recipes.extend(self.data.x[rows], codes)
        return codes[self.sources]
