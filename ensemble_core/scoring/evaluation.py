"""Scoring predictions whose truth is known, with an interval, a baseline and curves."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats, Indices, Label
from ensemble_core.scoring.metrics import METRICS, ByWeight, Outcomes, Ranking, confusion, ratio
from ensemble_core.scoring.results import ClassScore, Cost, Curves, Evaluation, Residuals
from ensemble_core.scoring.scorer import Scorer

JACKKNIFE_GROUPS = 30
CURVE_POINTS = 100
SCATTER_POINTS = 300


def defined(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def evaluate(
    scorer: Scorer, seen: Outcomes, weight: Floats, units: Indices, classes: Sequence[Label] | None
) -> Evaluation:
    blank = Evaluation(
        metric=scorer.metric,
        higher_is_better=scorer.higher_is_better,
        score=None,
        score_interval=None,
        baseline=None,
        rows_scored=len(weight),
        metrics={},
    )
    if not len(weight):
        return blank
    suited = {name: m for name, m in METRICS.items() if m.for_classes == (classes is not None)}
    by_weight = scorer.definition.prepare(seen)
    metrics = {
        name: defined((by_weight if name == scorer.metric else metric.prepare(seen))(weight))
        for name, metric in suited.items()
    }
    if classes is None:
        metrics = {
            name: value
            for name, value in metrics.items()
            if name == scorer.metric
            or suited[name].is_always_listed
            or (value is not None and not suited[name].takes_quantile)
        }
    details = _of_values(seen) if classes is None else _of_classes(seen, weight, classes)
    return blank.model_copy(
        update={
            "score": metrics[scorer.metric],
            "score_interval": _interval(scorer, by_weight, weight, units),
            "baseline": defined(_baseline(scorer, seen, weight)),
            "metrics": metrics,
            "cost": _cost(scorer, seen, weight),
            **details,
        }
    )


def _interval(
    scorer: Scorer, by_weight: ByWeight, weight: Floats, units: Indices
) -> tuple[float, float] | None:
    score, margin = by_weight(weight), jackknife_margin(by_weight, weight, units)
    if math.isnan(margin):
        return None
    ceiling = 1.0 if scorer.higher_is_better else math.inf
    return max(score - margin, scorer.definition.lowest), min(score + margin, ceiling)


def jackknife_margin(by_weight: ByWeight, weight: Floats, units: Indices) -> float:
    """Return half a 95% interval. Whole units are left out, as their rows are not independent."""
    from scipy.special import stdtrit

    group = np.random.default_rng(0).permutation(units.max() + 1)[units] % JACKKNIFE_GROUPS
    present = np.flatnonzero(np.bincount(group))
    without = np.array([by_weight(weight * (group != each)) for each in present])
    if not np.isfinite(without).all():
        return math.nan
    freedom = len(present) - 1
    return float(stdtrit(freedom, 0.975) * math.sqrt(freedom) * without.std())


def _baseline(scorer: Scorer, seen: Outcomes, weight: Floats) -> float:
    """Return the score of the best constant prediction."""
    metric, rows, labels = scorer.definition, len(weight), None
    if scorer.n_classes:
        constant = np.bincount(seen.classes, weight, scorer.n_classes) / weight.sum()
        says_positive = metric.ignores_true_negatives and scorer.n_classes == 2
        labels = np.full(rows, scorer.positive if says_positive else constant.argmax())
        predicted = np.broadcast_to(constant, (rows, len(constant)))
    else:
        predicted = metric.best_constant(seen.actual, weight, seen.exposure)[:, None]
    return metric.prepare(replace(seen, predicted=predicted, labels=labels))(weight)


def _cost(scorer: Scorer, seen: Outcomes, weight: Floats) -> Cost | None:
    if scorer.costs is None:
        return None
    # Each row costs this much if it is decided wrongly.
    is_positive = seen.actual == scorer.positive
    at_stake = np.where(is_positive, scorer.costs[1], scorer.costs[0]) * weight / weight.sum()
    return Cost(
        per_row=at_stake[seen.labels != seen.actual].sum(),
        always_positive=at_stake[~is_positive].sum(),
        always_negative=at_stake[is_positive].sum(),
    )


def _of_values(seen: Outcomes) -> dict[str, object]:
    errors = seen.actual - seen.predicted[:, 0]
    levels = (0.05, 0.25, 0.5, 0.75, 0.95)
    quantiles = dict(zip(map(str, levels), np.quantile(errors, levels).tolist(), strict=True))
    shown = _evenly(len(errors), SCATTER_POINTS)
    return {
        "residuals": Residuals(mean=errors.mean(), deviation=errors.std(), quantiles=quantiles),
        "curves": Curves(predicted_actual=_points(seen.predicted[shown, 0], seen.actual[shown])),
    }


def _of_classes(seen: Outcomes, weight: Floats, classes: Sequence[Label]) -> dict[str, object]:
    counts, weighed = confusion(seen).astype(np.int64), confusion(seen, weight)
    per_class = [
        ClassScore(
            label=label,
            rows=counts[c].sum(),
            precision=defined(ratio(weighed[c, c], weighed[:, c].sum())),
            recall=defined(ratio(weighed[c, c], weighed[c].sum())),
        )
        for c, label in enumerate(classes)
    ]
    if len(classes) == 2:
        ranking = Ranking(seen.predicted[:, seen.positive], seen.actual == seen.positive)
    else:
        ranking = Ranking(seen.predicted.max(1), seen.predicted.argmax(1) == seen.actual)
    hits, alarms = ranking.above_each_cut(weight)
    roc = None
    if len(classes) == 2 and hits[-1] and alarms[-1]:
        shown = _evenly(len(hits), CURVE_POINTS)
        roc = [(0.0, 0.0), *_points(alarms[shown] / alarms[-1], hits[shown] / hits[-1])]
    curves = Curves(roc=roc, calibration=_calibration(ranking.scores, hits, alarms))
    return {"confusion": counts.tolist(), "per_class": per_class, "curves": curves}


def _calibration(probabilities: Floats, hits: Floats, alarms: Floats) -> list[tuple[float, float]]:
    """Compare the predicted probability with the observed share, in about ten equal parts."""
    total = hits + alarms
    weight = np.diff(total, prepend=0)
    part = (10 * (total - weight / 2) / total[-1]).astype(np.int64)
    sizes = np.bincount(part, weight)
    given, observed = (
        np.bincount(part, each)[sizes > 0] / sizes[sizes > 0]
        for each in (probabilities * weight, np.diff(hits, prepend=0))
    )
    return _points(given[::-1], observed[::-1])


def _evenly(count: int, most: int) -> Indices:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)


def _points(x: Floats, y: Floats) -> list[tuple[float, float]]:
    return list(zip(x.tolist(), y.tolist(), strict=True))
