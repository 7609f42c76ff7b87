"""Predictions made elsewhere, which arrive as columns of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.errors import InputError
from ensemble_core.learners.predictor import Predictor

_ROUNDING = 1e-6


@dataclass(frozen=True)
class ColumnPredictor(Predictor):
    kind = "passed"

    features: Indices
    names: tuple[str, ...]
    position: int  # A single column holds the probability of this class.
    fallbacks: Floats  # Each copy predicts its row of these where a value is missing.
    fellows: tuple[int, ...] = ()  # The mean of these features is tried before the fallback.

    def check(self, widths: Widths) -> None:
        shaped(self.features, len(self.names))
        within([*self.features, *self.fellows], widths.features)
        shaped(self.fallbacks, None, widths.outputs)
        columns = len(self.names)
        require(self.copies, columns == widths.outputs or (columns, widths.outputs) == (1, 2))

    @property
    def copies(self) -> int:
        return len(self.fallbacks)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        values = x.take(self.features, axis=1)
        if self.fallbacks.shape[1] > 1:
            values = self._probabilities(values)
        missing = np.isnan(values).any(axis=1)
        if self.fellows and missing.any():
            values[missing] = self._mean_of_others(x.take(self.fellows, axis=1)[missing])
            missing = np.isnan(values).any(axis=1)
        if missing.any():
            chosen = slice(None) if copies is None else slice(copies.start, copies.stop)
            values[missing] = self.fallbacks[chosen].mean(axis=0)
        return values

    def _mean_of_others(self, others: Floats) -> Floats:
        known = np.count_nonzero(~np.isnan(others), axis=1, keepdims=True)
        mean = np.nansum(others, axis=1, keepdims=True) / np.where(known, known, np.nan)
        # A value outside 0 to 1 is refused by the member that owns its column.
        return self._probabilities(mean.clip(0, 1)) if self.fallbacks.shape[1] > 1 else mean

    def _probabilities(self, values: Floats) -> Floats:
        outside = np.abs(values - 0.5) > 0.5 + _ROUNDING
        if outside.any():
            row, column = np.argwhere(outside)[0]
            raise InputError(
                f"Column '{self.names[column]}' holds {values[row, column]:g}, which is not a "
                "probability; give values from 0 to 1, or list a column of labels in 'categorical'."
            )
        values = values.clip(0, 1)
        if len(self.features) == 1:
            return np.hstack([1 - values, values] if self.position else [values, 1 - values])
        total = values.sum(axis=1, keepdims=True)
        return values / np.where(total > 0, total, np.nan)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(parts[0], fallbacks=np.concatenate([part.fallbacks for part in parts]))

    @classmethod
    def warm(cls) -> None:
        """This predictor has no compiled loop."""
