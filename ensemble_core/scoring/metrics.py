"""The metrics.

Each takes predictions and gives a function of the row weights, so that an interval can weigh
the rows many ways and sort them only once. An undefined score is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, SupportsFloat, TypeAlias

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.scoring.losses import SQUARED_ERROR, Deviance, Loss, Pinball

ByWeight: TypeAlias = Callable[[Floats], float]

TWEEDIE_POWER = 1.5
MEDIAN = Pinball(0.5)


@dataclass(frozen=True)
class Outcomes:
    actual: Floats
    predicted: Floats  # The shape is (rows, outputs).
    labels: Indices | None  # These are the predicted classes.
    positive: int
    exposure: Floats | None = None

    @property
    def classes(self) -> Indices:
        return self.actual.astype(np.int64)

    @property
    def of_interest(self) -> list[int]:
        """Return the positive class of two, or else every class, for a macro average."""
        count = self.predicted.shape[1]
        return [self.positive] if count == 2 else list(range(count))


def ratio(above: SupportsFloat, below: float) -> float:
    return float(above) / float(below) if below > 0 else math.nan


def defined_mean(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return ratio(sum(defined), len(defined))


def confusion(seen: Outcomes, weight: Floats | None = None) -> Floats:
    assert seen.labels is not None
    count = seen.predicted.shape[1]
    cells = np.bincount(seen.classes * count + seen.labels, weight, count * count)
    return cells.reshape(count, count).astype(np.float64)


class Ranking:
    """The rows, sorted from the highest score down, with a cut after each run of ties."""

    def __init__(self, scores: Floats, is_hit: np.ndarray) -> None:
        self.order = np.argsort(-scores)
        ordered = scores[self.order]
        is_last = np.ones(len(ordered), np.bool_)
        np.not_equal(ordered[1:], ordered[:-1], out=is_last[:-1])
        self.cuts = is_last.nonzero()[0]
        self.is_hit, self._unordered = is_hit[self.order], scores

    @cached_property
    def scores(self) -> Floats:
        """Return the score above each cut."""
        return self._unordered[self.order[self.cuts]]

    def above_each_cut(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return the weight of the true positives (hits) and of the false positives (alarms)."""
        ordered = weight[self.order]
        hits = ordered * self.is_hit
        return hits.cumsum()[self.cuts], (ordered - hits).cumsum()[self.cuts]


def _row_mean(losses: Floats) -> ByWeight:
    if not np.isfinite(losses).all():
        return lambda weight: math.nan
    return lambda weight: ratio(losses @ weight, weight.sum())


def _rmse(seen: Outcomes) -> ByWeight:
    errors = seen.actual - seen.predicted[:, 0]
    scale = float(np.abs(errors).max(initial=0)) or 1.0  # Squares of huge errors would overflow.
    mean = _row_mean((errors / scale) ** 2)
    return lambda weight: scale * math.sqrt(mean(weight))


def _r2(seen: Outcomes) -> ByWeight:
    rmse = _rmse(seen)

    def score(weight: Floats) -> float:
        if not weight.any() or not np.ptp(seen.actual[weight > 0]):
            return math.nan
        mean = np.full_like(seen.predicted, SQUARED_ERROR.best_constant(seen.actual, weight))
        share = ratio(rmse(weight), _rmse(replace(seen, predicted=mean))(weight))
        return 1 - share * share

    return score


def _rmsle(seen: Outcomes) -> ByWeight:
    if min(seen.actual.min(), seen.predicted.min()) < 0:
        return lambda weight: math.nan
    return _rmse(replace(seen, actual=np.log1p(seen.actual), predicted=np.log1p(seen.predicted)))


def _mae(seen: Outcomes) -> ByWeight:
    return _row_mean(2 * MEDIAN.of(seen.actual, seen.predicted[:, 0]))


def _mape(seen: Outcomes) -> ByWeight:
    sizes = np.where(seen.actual == 0, np.nan, np.abs(seen.actual))
    return _row_mean(2 * MEDIAN.of(seen.actual, seen.predicted[:, 0]) / sizes)


def _log_loss(seen: Outcomes) -> ByWeight:
    given = seen.predicted[np.arange(len(seen.actual)), seen.classes]
    return _row_mean(-np.log(np.maximum(given, 1e-15)))


def _accuracy(seen: Outcomes) -> ByWeight:
    return _row_mean(np.asarray(seen.labels == seen.actual, np.float64))


def _balanced_accuracy(seen: Outcomes) -> ByWeight:
    def score(weight: Floats) -> float:
        cells = confusion(seen, weight)
        return defined_mean(list(map(ratio, cells.diagonal(), cells.sum(1))))

    return score


def _f1(seen: Outcomes) -> ByWeight:
    def score(weight: Floats) -> float:
        cells = confusion(seen, weight)
        either = cells.sum(0) + cells.sum(1)
        return defined_mean([ratio(2 * cells[c, c], either[c]) for c in seen.of_interest])

    return score


def _ranked(area: Callable[[Floats, Floats], float]) -> Callable[[Outcomes], ByWeight]:
    def prepare(seen: Outcomes) -> ByWeight:
        rankings = [Ranking(seen.predicted[:, c], seen.actual == c) for c in seen.of_interest]
        return lambda weight: defined_mean([area(*r.above_each_cut(weight)) for r in rankings])

    return prepare


def _roc_area(hits: Floats, alarms: Floats) -> float:
    area = hits[0] * alarms[0] + (hits[1:] + hits[:-1]) @ (alarms[1:] - alarms[:-1])
    return ratio(area / 2, hits[-1] * alarms[-1])


def _precision_area(hits: Floats, alarms: Floats) -> float:
    precision = hits / np.maximum(hits + alarms, 1e-300)
    return ratio(precision @ np.diff(hits, prepend=0), hits[-1])


@dataclass(frozen=True)
class Metric:
    """A metric's function, and what it needs of training."""

    prepare: Callable[[Outcomes], ByWeight]
    for_classes: bool = True
    higher_is_better: bool = True
    # It compares rows with each other, so it cannot pool fits that each held out one row.
    ranks_rows: bool = False
    # For classes, `auto` fits its blend weights to squared error or to log loss.
    blend_loss: Literal["squared", "log"] = "squared"
    # A regression minimises this loss, on the targets and weights that `for_training` gives.
    loss: Loss = SQUARED_ERROR
    takes_logs: bool = False
    is_relative: bool = False
    takes_quantile: bool = False  # A job sets its quantile, so only that job's report lists it.
    is_always_listed: bool = False  # Otherwise a regression lists it only where it has a value.
    trained_as: str | None = None  # On those targets and weights, it comes to this metric.
    lowest: float = 0.0
    # A metric of labels rates each threshold from the true and false positives above it.
    threshold_merit: Callable[[Floats, Floats], Floats] | None = None
    # It counts every class alike, so a probability is divided by the share of its class.
    balances_classes: bool = False
    # With calibrated probabilities, its best threshold is one half.
    prefers_half: bool = False
    # Its best constant prediction is therefore the positive class.
    ignores_true_negatives: bool = False

    def check(self, name: str, target: str, y: Floats) -> None:
        """Refuse targets for which this metric, which is called `name`, has no value."""
        if (self.takes_logs or self.loss.is_multiplicative) and y.min() < 0:
            raise InputError(
                f"The target '{target}' holds {y.min():g}, and {name} takes no negative count or"
                " amount; correct those rows, or choose the metric rmse or mae."
            )
        if self.is_relative and not y.all():
            raise InputError(
                f"The target '{target}' is 0 in {np.count_nonzero(y == 0):,} rows, and {name}"
                " divides by it; choose the metric mae or rmsle."
            )

    def for_training(
        self, y: Floats, weight: Floats, exposure: Floats | None
    ) -> tuple[Floats, Floats]:
        """Return the targets and weights on which `loss` is in proportion to this metric."""
        if exposure is None and not self.is_relative:
            return np.log1p(y) if self.takes_logs else y, weight
        if self.is_relative:
            weight = weight / np.abs(y)
        if exposure is not None:
            y, weight = y / exposure, weight * (exposure / exposure.max()) ** self.loss.degree
        return y, weight / weight.mean()

    def best_constant(self, y: Floats, weight: Floats, exposure: Floats | None) -> Floats:
        """Return each row's prediction from the best constant, which is a rate with `exposure`."""
        best = self.loss.best_constant(*self.for_training(y, weight, exposure))
        best = math.expm1(best) if self.takes_logs else best
        return np.full(len(y), best) if exposure is None else best * exposure


def _of_errors(prepare: Callable[[Outcomes], ByWeight], **needs: Any) -> Metric:
    return Metric(prepare, for_classes=False, higher_is_better=False, **needs)


def mean_loss(loss: Loss) -> Metric:
    return _of_errors(lambda seen: _row_mean(loss.of(seen.actual, seen.predicted[:, 0])), loss=loss)


METRICS: dict[str, Metric] = {
    "roc_auc": Metric(_ranked(_roc_area), ranks_rows=True),
    "average_precision": Metric(_ranked(_precision_area), ranks_rows=True),
    "log_loss": Metric(_log_loss, higher_is_better=False, blend_loss="log"),
    "accuracy": Metric(
        _accuracy, threshold_merit=lambda hits, alarms: hits - alarms, prefers_half=True
    ),
    "balanced_accuracy": Metric(
        _balanced_accuracy,
        threshold_merit=lambda hits, alarms: hits / hits[-1] - alarms / alarms[-1],
        balances_classes=True,
    ),
    "f1": Metric(
        _f1,
        threshold_merit=lambda hits, alarms: hits / (hits + alarms + hits[-1]),
        ignores_true_negatives=True,
    ),
    "rmse": _of_errors(_rmse, is_always_listed=True),
    "mae": _of_errors(_mae, loss=MEDIAN, is_always_listed=True),
    "r2": Metric(
        _r2, for_classes=False, trained_as="rmse", lowest=-math.inf, is_always_listed=True
    ),
    "pinball": replace(mean_loss(MEDIAN), takes_quantile=True),
    "poisson_deviance": mean_loss(Deviance(1.0)),
    "tweedie_deviance": mean_loss(Deviance(TWEEDIE_POWER)),
    "rmsle": _of_errors(_rmsle, takes_logs=True, trained_as="rmse"),
    "mape": _of_errors(_mape, loss=MEDIAN, is_relative=True, trained_as="mae"),
}
if TYPE_CHECKING:
    MetricName: TypeAlias = str
else:
    MetricName = Literal[tuple(METRICS)]


def default_metric(n_classes: int) -> MetricName:
    return {0: "rmse", 2: "roc_auc"}.get(n_classes, "log_loss")


def as_outputs(y: Floats, n_classes: int) -> Floats:
    """Give targets the shape of predictions: one column, or one for each class."""
    return (y[:, None] == np.arange(n_classes)).astype(np.float64) if n_classes else y[:, None]


def squared_distance(a: Floats, b: Floats) -> Floats:
    """For classes, this gives each row's Brier score, which counts one column of two."""
    gap = a - b
    total: Floats = np.einsum("...k,...k->...", gap, gap)
    return total / 2 if gap.shape[-1] == 2 else total
