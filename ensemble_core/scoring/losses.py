"""The losses of a regression. Metrics, learners, blend weights and baselines all read them here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ensemble_core.arrays import Floats

_MOST_BANDS = 16


class Loss(ABC):
    # The best prediction is the mean, so a learner of squared error already aims at it.
    aims_at_mean: ClassVar[bool] = True
    # Predictions must be above 0, so learners that can do so predict their logarithm.
    is_multiplicative: ClassVar[bool] = False

    @property
    @abstractmethod
    def degree(self) -> float:
        """Multiplying a target and its prediction by `c` multiplies the loss by `c**degree`."""

    @property
    @abstractmethod
    def lightgbm(self) -> dict[str, Any]:
        """Return the parameters that make LightGBM minimise and watch this loss."""

    @abstractmethod
    def of(self, y: Floats, predicted: Floats) -> Floats:
        """Return each row's loss."""

    @abstractmethod
    def slope(self, y: Floats, predicted: Floats) -> Floats:
        """Return the derivative of each row's loss by its prediction."""

    @property
    def rows_needed(self) -> float:
        """A steady estimate of its best prediction takes this multiple of the usual rows."""
        return 1.0

    def best_constant(self, y: Floats, weight: Floats) -> float:
        return float(np.average(y, weights=weight))

    def as_squared(self, y: Floats, pilot: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Return targets and factors for the weights, whose squared error stands for this loss.

        It holds near the predictions `pilot`. A row of weight 0 has no effect on any other.
        """
        return y, np.ones(len(y))


@dataclass(frozen=True)
class SquaredError(Loss):
    @property
    def degree(self) -> float:
        return 2.0

    @property
    def lightgbm(self) -> dict[str, Any]:
        return {"objective": "regression", "metric": "l2"}

    def of(self, y: Floats, predicted: Floats) -> Floats:
        return (y - predicted) ** 2

    def slope(self, y: Floats, predicted: Floats) -> Floats:
        return 2 * (predicted - y)


@dataclass(frozen=True)
class Pinball(Loss):
    """Its best prediction is a quantile. For the median it is half the absolute error."""

    aims_at_mean: ClassVar[bool] = False

    quantile: float = 0.5

    @property
    def degree(self) -> float:
        return 1.0

    @property
    def lightgbm(self) -> dict[str, Any]:
        return {"objective": "quantile", "metric": "quantile", "alpha": self.quantile}

    @property
    def tail(self) -> float:
        """Return the share of the rows on the rarer side of the quantile."""
        return min(self.quantile, 1 - self.quantile)

    @property
    def rows_needed(self) -> float:
        return max(1.0, 0.25 / self.tail)

    def of(self, y: Floats, predicted: Floats) -> Floats:
        return self.slope(y, predicted) * (predicted - y)

    def slope(self, y: Floats, predicted: Floats) -> Floats:
        return np.subtract(predicted > y, self.quantile)

    def best_constant(self, y: Floats, weight: Floats) -> float:
        return float(np.quantile(y, self.quantile, weights=weight, method="inverted_cdf"))

    def as_squared(self, y: Floats, pilot: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """Take a Newton step: clip the errors near their quantile, and divide by their density.

        Errors often grow with the prediction, so each band of predictions has its own density.
        """
        seen, reach = weight > 0, 0.6 * self.tail
        count = int(np.clip(np.sqrt(self.tail * seen.sum()) / 3, 1, _MOST_BANDS))
        cuts = np.quantile(pilot[seen], np.arange(count) / count, method="lower")
        band = np.searchsorted(np.unique(cuts)[1:], pilot, side="right")
        levels = self.quantile + np.array([-reach, 0, reach])
        targets, widths = np.empty((2, len(y)))
        for rows in (band == each for each in np.unique(band)):
            errors, own = y[rows] - pilot[rows], weight[rows]
            low, middle, high = np.quantile(errors, levels, weights=own, method="inverted_cdf")
            clipped = errors.clip(low, high)
            step = (clipped - np.average(clipped, weights=own)) / (2 * reach)
            targets[rows], widths[rows] = pilot[rows] + middle + step, high - low
        return targets, 1 / (widths / (widths[seen].mean() or 1.0) + 0.3)


@dataclass(frozen=True)
class Deviance(Loss):
    """The Tweedie deviance. A power of 1 is Poisson's, and one below 2 suits amounts with zeros."""

    is_multiplicative: ClassVar[bool] = True

    power: float
    least: float = 0.0  # A lower prediction counts as this, since the model never serves one.

    @property
    def degree(self) -> float:
        return 2 - self.power

    @property
    def lightgbm(self) -> dict[str, Any]:
        if self.power == 1:
            return {"objective": "poisson", "metric": "poisson", "poisson_max_delta_step": 0.1}
        return {"objective": "tweedie", "metric": "tweedie", "tweedie_variance_power": self.power}

    @np.errstate(all="ignore")
    def of(self, y: Floats, predicted: Floats) -> Floats:
        """The loss is NaN for a negative target, and not finite for a positive one at 0."""
        mean, a, b = np.maximum(predicted, self.least), 1 - self.power, 2 - self.power
        if self.power == 1:
            half = np.where(y == 0, 0, y * np.log(y / mean)) - y + mean
        else:
            half = y**b / (a * b) - np.where(y == 0, 0, y * mean**a / a) + mean**b / b
        return np.where(y < 0, np.nan, 2 * half)

    def slope(self, y: Floats, predicted: Floats) -> Floats:
        mean = np.maximum(predicted, self.least)
        return np.where(predicted < self.least, 0, 2 * (mean - y) / mean**self.power)

    def as_squared(self, y: Floats, pilot: Floats, weight: Floats) -> tuple[Floats, Floats]:
        return y, np.maximum(pilot / np.average(y, weights=weight), 0.05) ** -self.power


SQUARED_ERROR = SquaredError()
