"""Training any estimator with scikit-learn's interface. The service never imports scikit-learn."""

from typing import Any

import numpy as np
from pydantic import field_serializer

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.external.predictor import ExternalFit, ExternalPredictor
from ensemble_core.stored import Pickled

MAX_LEVELS = 100  # Only a category's commonest levels get a column each.


class External(Learner):
    """It is made from a Python object, which no JSON can hold, so no request can name one."""

    estimator: Any

    @field_serializer("estimator")
    def _in_words(self, estimator: Any) -> str:
        return repr(estimator)

    def check(self, outline: Outline) -> None:
        kind = getattr(_tags(self.estimator), "estimator_type", None)
        if kind == ("regressor" if outline.n_classes else "classifier"):
            task = "classification" if outline.n_classes else "regression"
            raise InputError(f"{self.learner} is a {kind}, but the task is {task}.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        estimator = _fresh(self.estimator, sample.seed)
        rows, options = _weighted_rows(estimator, data, sample)
        x, y, classes = data.x[rows], data.y[rows], np.empty(0, np.int64)
        if data.n_classes:
            classes, y = np.unique(y.astype(np.int64), return_inverse=True)  # type: ignore[assignment]
        usable = self.usable(data.features)
        numbers = usable[data.levels[usable] == 0]
        levels = [(j, code) for j in usable for code in range(min(data.levels[j], MAX_LEVELS))]
        fills, flagged = np.full(len(numbers), np.nan), numbers[:0]
        if (tags := _tags(estimator)) is None or not tags.input_tags.allow_nan:
            fills = np.array([_median(x[:, j]) for j in numbers])
            flagged = numbers[np.isnan(x[:, numbers]).any(axis=0)]
        coded = np.array(levels, np.int64).reshape(-1, 2)
        fitted = ExternalFit(Pickled(estimator), numbers, fills, flagged, coded, classes)
        if len(classes) != 1:
            estimator.fit(fitted.matrix(x), y, **options)
        return Fit(ExternalPredictor((fitted,), data.outputs))


def as_external(value: Any) -> External | None:
    """Recognise an estimator, alone or as the `learner` of a dict with a name or features."""
    if isinstance(value, External):
        return value
    fields = value if isinstance(value, dict) else {"learner": value}
    estimator = fields.get("learner")
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        return None
    if isinstance(estimator, type):
        raise ValueError(f"give an instance, such as {estimator.__name__}(), and not its class")
    return External(**fields | {"learner": type(estimator).__name__, "estimator": estimator})


def _tags(estimator: Any) -> Any:
    return estimator.__sklearn_tags__() if hasattr(estimator, "__sklearn_tags__") else None


def _fresh(estimator: Any, seed: int) -> Any:
    """Return an unfitted copy, which takes the job's seed wherever the user set none."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    parameters = copy.get_params() if hasattr(copy, "get_params") else {}
    for name, value in parameters.items():
        if value is None and name.rpartition("__")[2] == "random_state":
            copy.set_params(**{name: seed % 2**31})
    return copy


def _weighted_rows(
    estimator: Any, data: TrainingSet, sample: Sample
) -> tuple[Indices, dict[str, Floats]]:
    """Pass the weights if `fit` takes them, and otherwise draw rows in proportion to them."""
    from sklearn.utils.validation import has_fit_parameter

    rows = np.flatnonzero(sample.counts)
    weight = data.weight[rows] * sample.counts[rows]
    if np.ptp(weight) == 0:
        return rows, {}
    if has_fit_parameter(estimator, "sample_weight"):
        return rows, {"sample_weight": weight / data.weight[rows].mean()}
    # Evenly spaced draws repeat each row as nearly in proportion to its weight as is possible.
    draws = round(sample.counts.sum())
    points = (np.arange(draws) + np.random.default_rng(sample.seed).uniform(0.01, 0.99)) / draws
    return rows[np.searchsorted(weight.cumsum() / weight.sum(), points)], {}


def _median(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else 0.0
