"""Fitted estimators from other libraries, and the plain matrix that they are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.errors import InputError
from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import Pickled, Stored


@dataclass(frozen=True)
class ExternalFit(Stored):
    """Its matrix has the numbers, then a flag for each with gaps, then one for each level."""

    kind: ClassVar[str] = "external_fit"

    estimator: Pickled
    numbers: Indices
    fills: Floats  # These replace missing numbers. They are NaN if the estimator accepts gaps.
    flagged: Indices
    levels: Indices  # Each row holds a category's feature and one of its codes.
    classes: Indices  # The estimator saw only these, numbered from 0. Regression has none.

    def check(self, widths: Widths) -> None:
        shaped(self.numbers, None)
        shaped(self.fills, len(self.numbers))
        shaped(self.flagged, None)
        shaped(self.levels, None, 2)
        shaped(self.classes, None)
        within([*self.numbers, *self.flagged, *self.levels[:, 0]], widths.features)
        within(self.classes, widths.outputs)

    def matrix(self, x: Floats) -> Floats:
        numbers = x[:, self.numbers]
        filled = np.where(np.isnan(numbers), self.fills, numbers)
        at_level = x[:, self.levels[:, 0]] == self.levels[:, 1]
        return np.hstack([filled, np.isnan(x[:, self.flagged]), at_level])

    def predict(self, x: Floats, outputs: int) -> Floats:
        estimator, out = self.estimator.value, np.zeros((len(x), outputs))
        if outputs == 1:
            out[:, 0] = np.ravel(estimator.predict(self.matrix(x)))
        elif len(self.classes) == 1:
            out[:, self.classes] = 1
        else:
            shares = _shares(estimator, self.matrix(x), len(self.classes))
            out[:, self.classes] = shares / shares.sum(axis=1, keepdims=True)
        if not np.isfinite(out).all():
            raise InputError(f"{type(estimator).__name__} predicted a value that is not finite.")
        return out


def _shares(estimator: Any, matrix: Floats, classes: int) -> Floats:
    """Return probabilities, or else use decision values as log-odds, or else labels as votes."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(matrix), np.float64)
    if not hasattr(estimator, "decision_function"):
        return np.eye(classes)[np.ravel(estimator.predict(matrix)).astype(np.int64)]
    scores = np.asarray(estimator.decision_function(matrix), np.float64).reshape(len(matrix), -1)
    if scores.shape[1] == 1:
        scores = np.hstack([np.zeros_like(scores), scores])
    return np.exp(scores - scores.max(axis=1, keepdims=True))


@dataclass(frozen=True)
class ExternalPredictor(Predictor):
    kind: ClassVar[str] = "external"

    fits: tuple[ExternalFit, ...]
    outputs: int

    def check(self, widths: Widths) -> None:
        require(self.copies, self.outputs == widths.outputs)

    @property
    def copies(self) -> int:
        return len(self.fits)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        total, copies = np.zeros((len(x), self.outputs)), copies or range(self.copies)
        if len(x):  # scikit-learn refuses a matrix without rows.
            for copy in copies:
                total += self.fits[copy].predict(x, self.outputs)
        return total / len(copies)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(parts[0], fits=tuple(fit for part in parts for fit in part.fits))

    @classmethod
    def warm(cls) -> None:
        """It has no compiled loops of its own."""
