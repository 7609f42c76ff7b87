"""A job's metric, and the rule that turns its probabilities into labels."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.scoring.losses import Pinball
from ensemble_core.scoring.metrics import METRICS, Metric, MetricName, Outcomes, Ranking, mean_loss
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class Decision(Stored):
    """The likeliest class wins, the first on a tie, unless a threshold or costs say otherwise."""

    kind: ClassVar[str] = "decision"

    positive: int
    threshold: float | None = None
    class_scale: Floats | None = None

    def check(self, widths: Widths) -> None:
        within(self.positive, max(widths.outputs, 2))
        require(self.threshold is None or widths.outputs == 2)
        if self.class_scale is not None:
            shaped(self.class_scale, widths.outputs)

    def labels(self, probabilities: Floats) -> Indices:
        if self.threshold is not None:
            is_positive = probabilities[:, self.positive] >= self.threshold
            return np.where(is_positive, self.positive, 1 - self.positive)
        scaled = probabilities if self.class_scale is None else probabilities * self.class_scale
        likeliest: Indices = scaled.argmax(1)
        return likeliest


@dataclass(frozen=True)
class Scorer(Stored):
    kind: ClassVar[str] = "scorer"

    metric: MetricName
    n_classes: int
    positive: int
    by_majority: bool  # A hard vote is decided by its count, with no threshold to tune.
    quantile: float | None = None
    costs: tuple[float, float] | None = None  # A false positive's cost comes first.
    # Values are scored as they would be served, which is within these bounds.
    least: float = -math.inf
    most: float = math.inf

    def check(self, widths: Widths) -> None:
        within(self.positive, max(widths.outputs, 2))
        require(max(self.n_classes, 1) == widths.outputs)

    @property
    def definition(self) -> Metric:
        return METRICS[self.metric] if self.quantile is None else mean_loss(Pinball(self.quantile))

    @property
    def higher_is_better(self) -> bool:
        return self.definition.higher_is_better

    @property
    def tunes(self) -> bool:
        return self.definition.threshold_merit is not None and not (self.by_majority or self.costs)

    @property
    def untuned(self) -> Decision:
        """With costs, a row is positive once the other decision is expected to cost more."""
        return Decision(self.positive, self.costs[0] / sum(self.costs) if self.costs else None)

    def score(self, y: Floats, predicted: Floats, weight: Floats) -> float:
        if not len(y):
            return math.nan
        metric, labels = self.definition, None
        if not self.n_classes:
            predicted = predicted.clip(self.least, self.most)
        if metric.threshold_merit:
            labels = self.decide(y, predicted, weight).labels(predicted)
        return metric.prepare(Outcomes(y, predicted, labels, self.positive))(weight)

    def error(self, y: Floats, predicted: Floats, weight: Floats) -> float:
        """Return the score as a distance from perfect, so that less is always better."""
        score = self.score(y, predicted, weight)
        if math.isnan(score):
            return math.inf
        return 1 - score if self.higher_is_better else score

    def decide(self, y: Floats, predicted: Floats, weight: Floats) -> Decision:
        """Return the rule that scores best on these rows."""
        if not self.tunes or len(np.unique(y)) < 2:
            return self.untuned
        if self.n_classes == 2:
            return Decision(self.positive, self._best_threshold(y, predicted, weight))
        if self.definition.balances_classes:
            shares = np.bincount(y.astype(np.int64), weight, self.n_classes)
            return Decision(self.positive, class_scale=1 / np.where(shares, shares, shares.max()))
        return Decision(self.positive)

    def _best_threshold(self, y: Floats, predicted: Floats, weight: Floats) -> float | None:
        probability, is_positive = predicted[:, self.positive], y == self.positive
        ranking = Ranking(probability, is_positive)
        hits, alarms = ranking.above_each_cut(weight)
        assert self.definition.threshold_merit is not None
        merit = self.definition.threshold_merit(hits, alarms)
        best = int(merit.argmax())
        below = ranking.scores[best + 1] if best + 1 < len(merit) else 0.0
        threshold = float(ranking.scores[best] + below) / 2
        if not self.definition.prefers_half:
            return threshold
        # One half is right for calibrated probabilities, so leave it only for more than noise.
        flipped = (probability >= threshold) != (probability > 0.5)
        gains = np.where((probability >= threshold) == is_positive, weight, -weight)[flipped]
        return threshold if gains.sum() > 2 * np.linalg.norm(gains) else None
