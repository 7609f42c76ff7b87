"""Intervals and sets that hold the truth as often as asked, from cross-fitted errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats, Indices, Label, Mask
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.errors import InputError, Notice
from ensemble_core.learners.predictor import Predictor
from ensemble_core.series.clock import Clock
from ensemble_core.stored import Stored


def _quantile(scores: Floats, coverage: float) -> float:
    """Return infinity when the sorted scores are too few to promise this coverage."""
    rank = math.ceil((len(scores) + 1) * coverage - 1e-9)
    return float(scores[max(rank, 1) - 1]) if max(rank, 1) <= len(scores) else math.inf


def _too_few(rows: int, coverage: float, whose: str = "") -> InputError:
    limit = math.floor(1e5 * rows / (rows + 1)) / 1e5
    return InputError(
        f"A coverage of {coverage:g} is more than {rows:,} held-out rows{whose} can support;"
        f" the limit is {limit:g}."
    )


@dataclass(frozen=True)
class Intervals(Stored):
    """Errors are measured against a small forest's estimate of their size, so widths adapt."""

    kind: ClassVar[str] = "intervals"

    scores: Floats
    doubt: Predictor | None  # It predicts the size of the error.
    least_doubt: float
    # Skewed errors reach further on one side of the prediction than on the other.
    reach: tuple[float, float] = (1.0, 1.0)
    least: float = -math.inf
    clock: Clock | None = None
    # The variance of an error rises by this share of its first value with each step ahead.
    growth: float = 0.0
    # The error of a rate falls as its exposure, which is this feature, to the power `pooling`.
    exposure: int | None = None
    pooling: float = 0.0

    def check(self, widths: Widths) -> None:
        shaped(self.scores, None)
        within(self.exposure or 0, widths.features)
        require(widths.outputs == 1, self.clock is None or self.clock.feature is not None)

    def widths_of(self, field: str, widths: Widths) -> Widths:
        return Widths(widths.features + 1, 1) if field == "doubt" else widths

    def around(self, x: Floats, predicted: Floats, coverage: float) -> Floats:
        quantile = _quantile(self.scores, coverage)
        if math.isinf(quantile):
            raise _too_few(len(self.scores), coverage)
        size = 0.0 if self.doubt is None else self.doubt.predict(np.hstack([x, predicted]))
        width = quantile * (size + self.least_doubt)
        if self.clock is not None:
            width = width * widening(self.growth, self.clock.steps_of(x))[:, None]
        if self.exposure is not None:
            exposures = x[:, [self.exposure]]
            width = width / np.where(exposures > 0, exposures, 1) ** self.pooling
        return np.maximum(predicted + width * np.array([-self.reach[0], self.reach[1]]), self.least)


def widening(growth: float, distances: Indices) -> Floats:
    return np.sqrt(1 + growth * np.maximum(distances - 1, 0))


@dataclass(frozen=True)
class Sets(Stored):
    """Each class has its own probability cutoff, so that a rare class is covered as often."""

    kind: ClassVar[str] = "sets"

    scores: tuple[Floats, ...]

    def check(self, widths: Widths) -> None:
        require(len(self.scores) == widths.outputs > 1, *(each.ndim == 1 for each in self.scores))

    def holding(
        self, x: Floats, probabilities: Floats, coverage: float, classes: Sequence[Label]
    ) -> tuple[Mask, list[Notice]]:
        cutoffs = np.array([_quantile(scores, coverage) for scores in self.scores])
        if np.isfinite(cutoffs).sum() < 2:
            second = int(np.argsort([len(scores) for scores in self.scores])[-2])
            raise _too_few(len(self.scores[second]), coverage, f" of class '{classes[second]}'")
        notices = [
            Notice(
                "class_always_in_set",
                f"'{classes[c]}' had too few rows to be ruled out at this coverage.",
            )
            for c in np.flatnonzero(np.isinf(cutoffs)).tolist()
        ]
        held: Mask = 1 - probabilities <= cutoffs
        return held, notices
