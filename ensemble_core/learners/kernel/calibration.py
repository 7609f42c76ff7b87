"""Target transforms for kernel regression, and the links that turn scores into predictions.

A link is the end of `KernelPredictor.settings`: the scale of a curve, a slope, the weight of the
curve, an offset for each output, and then the class frequencies or the highest regression score.
"""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.shared.lbfgs import minimise
from ensemble_core.learners.shared.summaries import class_frequencies, mean_and_std
from ensemble_core.scoring.metrics import as_outputs

_KNEE = 0.03  # Below this score, the softened logarithm is about linear.
_CALIBRATED_CELLS = 200_000  # Calibration uses at most this many rows times classes.


class StandardTarget:
    def __init__(self, y: Floats, weight: Floats) -> None:
        self.mean, self.std = mean_and_std(y, weight)
        self.targets = (y[:, None] - self.mean) / self.std

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        return [1, self.std, 0, self.mean, 0]


class LogTarget:
    """This fits the target's logarithm. A target that is not positive is shifted up first."""

    def __init__(self, y: Floats, weight: Floats) -> None:
        margin = 0.05 * mean_and_std(y, weight)[1]
        self.floor = 0.0 if y.min() > 0 else float(y.min()) - margin
        self.heights, self.weight = np.maximum(y - self.floor, 1e-300), weight
        self.logs = StandardTarget(np.log(self.heights), weight)
        self.targets = self.logs.targets

    def link(self, rows: Indices, held_out: Floats) -> list[float]:
        # The exponential of a mean logarithm underestimates the mean, so match the totals.
        knee, ceiling = 1 / self.logs.std, float(self.targets.max())
        grown = np.exp(np.minimum(held_out[:, 0], ceiling) / knee)
        factor = self.weight[rows] @ self.heights[rows] / (self.weight[rows] @ grown)
        return [knee, 0, float(factor), self.floor, ceiling]


class ClassTarget:
    """This fits least squares to 0/1 targets. With two classes, only the second is scored."""

    def __init__(self, y: Floats, weight: Floats, n_classes: int) -> None:
        self.shares, self.weight = class_frequencies(y, weight, n_classes), weight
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
    """Fit a logistic model to held-out `deviations` from the class frequencies. Return the slope of
    the deviation, the slope of the score's softened logarithm, and each class's offset.

    The scores are roughly probabilities already, so the prior is that their logarithm is right.
    """
    terms = np.stack([deviations, np.arcsinh((shares + deviations) / _KNEE)])
    start = np.concatenate([[0.0, 1.0], np.log(shares) - np.arcsinh(shares / _KNEE)])
    penalty = np.concatenate([[0.1, 1.0], np.full(len(shares), 3.0)])

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = np.tensordot(point[:2], terms, 1) + point[2:]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        slopes = (np.exp(logits) - truth) * weight[:, None]
        pull = penalty * (point - start)
        loss = pull @ (point - start) / 2 - weight @ (logits * truth).sum(axis=1)
        gradient = pull + np.concatenate([np.tensordot(terms, slopes, 2), slopes.sum(axis=0)])
        return loss / len(weight), gradient / len(weight)

    return minimise(objective, start, 1e-7, math.inf)[0]
