"""The loss that a booster minimises, and how its raw scores relate to the target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.boosting.predict_jit import EXPONENTIAL, IDENTITY, LOGISTIC, SOFTMAX
from ensemble_core.scoring.losses import SQUARED_ERROR, Loss

_TWEEDIE_POWER = 1.3
_COMMON_CLASSES = 8
_PRIOR_ROWS = 0.5  # Each class gets these, so that one absent from the sample is merely unlikely.


@dataclass(frozen=True)
class Objective:
    """A prediction is `link(start + gain * raw score)`.

    LightGBM holds labels in single precision, so it is given `(y - centre) / scale`.
    """

    parameters: dict[str, Any]
    link: int
    start: Floats  # Each chain of trees has one.
    centre: float = 0.0
    scale: float = 1.0
    takes_logs: bool = False  # If set, LightGBM gets the logarithms of the scaled labels.

    @property
    def gain(self) -> float:
        return self.scale if self.link == IDENTITY else 1.0

    def labels(self, y: Floats) -> Floats:
        labels = (y - self.centre) / self.scale
        return np.log(np.maximum(labels, 1e-30)) if self.takes_logs else labels

    def initial_scores(self, rows: int) -> Floats | None:
        """Return LightGBM's `init_score`. Regression needs none, since its labels are scaled."""
        return np.repeat(self.start, rows) if self.link in (LOGISTIC, SOFTMAX) else None

    def targets(self, y: Floats) -> Floats:
        """Return the target as one row of numbers, or as one for each of the commonest classes."""
        if self.link == SOFTMAX:
            return (y == self._common_classes[:, None]).astype(float)
        return self.labels(y)[None]

    def fitted_targets(self, predictions: Floats) -> Floats:
        """Return these predictions in the form of `targets`."""
        if self.link == SOFTMAX:
            return predictions.T[self._common_classes]
        return self.labels(predictions[:, -1])[None]

    @property
    def _common_classes(self) -> Indices:
        return np.argsort(-self.start, kind="stable")[:_COMMON_CLASSES]

    def predictions(self, raw: Floats) -> Floats:
        from scipy.special import softmax

        scores = self.start + self.gain * raw.reshape(len(raw), -1)
        if self.link == IDENTITY:
            return scores
        if self.link == EXPONENTIAL:
            return np.exp(scores)
        if self.link == LOGISTIC:
            scores = np.column_stack([np.zeros(len(scores)), scores])
        return softmax(scores, axis=1)


def choose_objective(
    y: Floats, weight: Floats, n_classes: int, log_scale: bool, loss: Loss = SQUARED_ERROR
) -> Objective:
    if n_classes:
        prior = np.log(np.bincount(y.astype(np.int64), weight, n_classes) + _PRIOR_ROWS)
        if n_classes == 2:
            return Objective(
                {"objective": "binary", "metric": "binary_logloss"}, LOGISTIC, np.diff(prior)
            )
        parameters = {"objective": "multiclass", "metric": "multi_logloss", "num_class": n_classes}
        return Objective(parameters, SOFTMAX, prior)

    start, parameters = loss.best_constant(y, weight), loss.lightgbm
    if loss.is_multiplicative and start <= 0:  # LightGBM refuses a sample of zeros.
        parameters = SQUARED_ERROR.lightgbm
    elif loss.is_multiplicative:
        return Objective(parameters, EXPONENTIAL, np.log([start]), scale=start)
    elif log_scale and loss.aims_at_mean and y.min() >= 0 and start > 0:
        parameters |= {"objective": "tweedie", "tweedie_variance_power": _TWEEDIE_POWER}
        return Objective(parameters, EXPONENTIAL, np.log([start]), scale=start)
    elif log_scale and y.min() > 0:  # Taking logarithms keeps a quantile in its place.
        return Objective(parameters, EXPONENTIAL, np.log([start]), scale=start, takes_logs=True)
    deviation = float(np.average(np.abs(y - start), weights=weight)) or 1.0
    return Objective(parameters, IDENTITY, np.array([start]), start, deviation)
