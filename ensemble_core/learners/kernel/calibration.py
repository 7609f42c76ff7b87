"""What kernel regression fits for a target, and the link from its scores to predictions.

A link is the tail of `Centres.settings`: a knee, a slope, the weight of a curve, then an offset
for each output, and then each class's share or the highest score of a number.
"""

import math
from typing import Protocol

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.linear.descent import minimise
from ensemble_core.learners.shared.summaries import class_shares, mean_and_spread
from ensemble_core.scoring.metrics import as_outputs

_KNEE = 0.03  # below this, the logarithm of a class's score gives way to a straight line
_CALIBRATED_CELLS = 200_000  # rows times classes


class Scale(Protocol):
    targets: Floats  # rows by scores, centred

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        """From the held-out scores of some of the rows."""


class PlainScale:
    def __init__(self, y: Floats, weight: Floats) -> None:
        self.mean, self.spread = mean_and_spread(y, weight)
        self.targets = (y[:, None] - self.mean) / self.spread

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        return [1, self.spread, 0, self.mean, 0]


class LogScale:
    """The logarithm of the height above 0, or above a floor just under a target that reaches 0."""

    def __init__(self, y: Floats, weight: Floats) -> None:
        margin = 0.05 * mean_and_spread(y, weight)[1]
        self.floor = 0.0 if y.min() > 0 else float(y.min()) - margin
        self.heights, self.weight = np.maximum(y - self.floor, 1e-300), weight
        self.logs = PlainScale(np.log(self.heights), weight)
        self.targets = self.logs.targets

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        # The exponential of a mean logarithm falls short of the mean, so match the totals.
        knee, ceiling = 1 / self.logs.spread, float(self.targets.max())
        grown = np.exp(np.minimum(held_out[:, 0], ceiling) / knee)
        factor = self.weight[rows] @ self.heights[rows] / (self.weight[rows] @ grown)
        return [knee, 0, float(factor), self.floor, ceiling]


class ClassScale:
    """Least squares on 0/1 targets. Of two classes, only the second is scored."""

    def __init__(self, y: Floats, weight: Floats, n_classes: int) -> None:
        self.shares, self.weight = class_shares(y, weight, n_classes), weight
        self.truth = as_outputs(y, n_classes)
        self.targets = (self.truth - self.shares)[:, int(n_classes == 2) :]

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        most = max(_CALIBRATED_CELLS // len(self.shares), 2000)
        rows, held_out = rows[:most], held_out[:most]
        if len(self.shares) == 2:
            held_out = np.hstack([-held_out, held_out])
        logits = _calibrate(held_out, self.shares, self.truth[rows], self.weight[rows])
        return [_KNEE, *logits, *self.shares]


def _calibrate(deviations: Floats, shares: Floats, truth: Floats, weight: Floats) -> Floats:
    """Logits from held-out `deviations` from the classes' `shares`: a slope for the deviation, a
    slope for the score's softened logarithm, and each class's offset.

    The scores are roughly probabilities already, so the prior is that their logarithm is right.
    """
    terms = np.stack([deviations, np.arcsinh((shares + deviations) / _KNEE)])
    start = np.concatenate([[0.0, 1.0], np.log(shares) - np.arcsinh(shares / _KNEE)])
    stiffness = np.concatenate([[0.1, 1.0], np.full(len(shares), 3.0)])

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = np.tensordot(point[:2], terms, 1) + point[2:]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        slopes = (np.exp(logits) - truth) * weight[:, None]
        pull = stiffness * (point - start)
        loss = pull @ (point - start) / 2 - weight @ (logits * truth).sum(axis=1)
        gradient = pull + np.concatenate([np.tensordot(terms, slopes, 2), slopes.sum(axis=0)])
        return loss / len(weight), gradient / len(weight)

    return minimise(objective, start, 1e-7, math.inf)[0]
