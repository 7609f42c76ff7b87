"""The metrics.

Each takes predictions and gives a function of the row weights, so that an interval can weigh
the rows many ways and sort them only once. An undefined score is NaN.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, SupportsFloat, TypeAlias

import numpy as np

from ensemble_core.arrays import Floats, Indices

ByWeight: TypeAlias = Callable[[Floats], float]


@dataclass(frozen=True)
class Outcomes:
    actual: Floats
    predicted: Floats  # rows by outputs
    labels: Indices | None  # the predicted classes
    positive: int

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
        self.cuts = np.flatnonzero(np.diff(ordered, append=-np.inf))
        self.scores = ordered[self.cuts]
        self.is_hit = is_hit[self.order]

    def above_each_cut(self, weight: Floats) -> tuple[Floats, Floats]:
        """Return the weight of the true positives (hits) and of the false positives (alarms)."""
        ordered = weight[self.order]
        hits = ordered * self.is_hit
        return hits.cumsum()[self.cuts], (ordered - hits).cumsum()[self.cuts]


def _row_mean(losses: Floats) -> ByWeight:
    return lambda weight: ratio(losses @ weight, weight.sum())


def _rmse(seen: Outcomes) -> ByWeight:
    errors = seen.actual - seen.predicted[:, 0]
    scale = float(np.abs(errors).max(initial=0)) or 1.0  # squares of huge errors would overflow
    mean = _row_mean((errors / scale) ** 2)
    return lambda weight: scale * math.sqrt(mean(weight))


def _mae(seen: Outcomes) -> ByWeight:
    return _row_mean(np.abs(seen.actual - seen.predicted[:, 0]))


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


def _mean(y: Floats, weight: Floats) -> float:
    return float(np.average(y, weights=weight))


def _median(y: Floats, weight: Floats) -> float:
    return float(np.quantile(y, 0.5, weights=weight, method="inverted_cdf"))


@dataclass(frozen=True)
class Metric:
    """A metric's function, and what it needs of training."""

    prepare: Callable[[Outcomes], ByWeight]
    for_classes: bool = True
    higher_is_better: bool = True
    # It compares rows with each other, so it cannot pool fits that each held out one row.
    ranks_rows: bool = False
    # `auto` fits its blend weights to squared error, to log loss, or to the metric itself.
    blend_loss: Literal["squared", "log", "metric"] = "squared"
    best_constant: Callable[[Floats, Floats], float] = _mean
    # A metric of labels rates each threshold from the true and false positives above it.
    threshold_merit: Callable[[Floats, Floats], Floats] | None = None
    # It counts every class alike, so a probability is divided by the share of its class.
    balances_classes: bool = False
    # With calibrated probabilities, its best threshold is one half.
    prefers_half: bool = False
    # Its best constant prediction is therefore the positive class.
    ignores_true_negatives: bool = False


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
    "rmse": Metric(_rmse, for_classes=False, higher_is_better=False),
    "mae": Metric(
        _mae, for_classes=False, higher_is_better=False, blend_loss="metric", best_constant=_median
    ),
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
