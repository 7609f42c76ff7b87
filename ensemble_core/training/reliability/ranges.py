"""Deciding how far beyond the training values each column's ordinary values may lie."""

import math

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.model.ranges import Ranges, main_features
from ensemble_core.series.clock import YEAR
from ensemble_core.structure.columns import correlation
from ensemble_core.training.planning.plan import Plan
from ensemble_core.validation.sampling import at_most

MOST_ROWS = 20_000
# A limit lies between these multiples of the furthest value's distance from the median.
LEAST_REACH, MOST_REACH = 3.0, 1000.0
# About one in this many tables of the training table's size has a value beyond a limit.
RARITY = 200
# A column that was never negative ends this many widths of its lower tail beneath its least value.
TAIL_WIDTHS = 5
# What moves with time is ordinary for this many training spans ahead.
SPANS_AHEAD = 10
FOLLOWS_TIME = 0.8  # This is a correlation.
MOST_DAYS_AHEAD = 10 * YEAR  # This holds for dates that were not seen to move with time.
_ONE_YEAR = {"yyyymm": 100, "yyyymmdd": 10_000}


def fit_ranges(plan: Plan, x: Floats) -> Ranges:
    seen = np.column_stack([np.fmin.reduce(x), np.fmax.reduce(x)])
    limits = np.tile([-math.inf, math.inf], (x.shape[1], 1))
    has_missing, complete = np.isnan(x.min(0)), np.zeros(x.shape[1], bool)
    rows = at_most(len(x), MOST_ROWS)
    # A new group or series may have any number, and a prediction follows any exposure exactly.
    unlimited = {*plan.structure.keys, plan.spec.exposure}
    for feature, encoder in main_features(plan.schema).items():
        complete[feature] = not has_missing[feature]
        least, greatest = seen[feature].tolist()
        if encoder.type == "text" and least > 0:
            limits[feature, 0] = 0.5
        elif encoder.type in ("number", "datetime") and encoder.name not in unlimited:
            values, is_date = x[rows, feature], encoder.type == "datetime"
            low, high = _limits(values, least, greatest, has_sign=not is_date)
            ahead = SPANS_AHEAD * (greatest - least)
            if timeline := plan.timeline:
                known = ~np.isnan(values)
                trend = correlation(values[known] / (ahead or 1), timeline.steps[rows[known]])
                if encoder.name == plan.structure.time:
                    trend, clock = 1.0, timeline.clock
                    years = SPANS_AHEAD * np.ptp(timeline.steps) * clock.step / YEAR
                    ahead = math.ceil(years) * _ONE_YEAR.get(clock.layout, 0) or ahead
                if trend > FOLLOWS_TIME:
                    high = max(high, greatest + ahead)
                elif trend < -FOLLOWS_TIME:
                    low = min(low, least - ahead)
            if is_date:
                high = max(high, greatest + min(ahead, MOST_DAYS_AHEAD))
            limits[feature] = low, high
    return Ranges(limits, complete, _widest(plan.y))


def _widest(y: Floats) -> tuple[float, float]:
    """A far row's target may be far too, so this is the targets' range and as much on each side."""
    least, most = float(y.min()), float(y.max())
    low, high = 2 * least - most, 2 * most - least
    return max(low, 0.0) if least >= 0 else low, min(high, 0.0) if most <= 0 else high


def _limits(values: Floats, least: float, greatest: float, has_sign: bool) -> tuple[float, float]:
    """Each side reaches as far as its own tail suggests, so heavy tails raise no false alarm."""
    if not least < greatest:
        return -math.inf, math.inf
    ordered = np.sort(values[(values > least) & (values < greatest)])
    ties = [max(1, int(np.sum(values == end))) for end in (least, greatest)]
    ordered = np.concatenate([np.full(ties[0], least), ordered, np.full(ties[1], greatest)])
    median = float(ordered[len(ordered) // 2])
    below, above = median - ordered[ordered < median][::-1], ordered[ordered > median] - median
    low, high = median - _reach(below, above), median + _reach(above, below)
    if has_sign and least >= 0:
        width = float(ordered[math.isqrt(len(ordered))]) - least
        low = max(low, min(0.0, least - TAIL_WIDTHS * width))
    return low, high


def _reach(distances: Floats, opposite: Floats) -> float:
    """Extend the rising distances from the median by Hill's estimate of their tail."""
    if not len(distances):
        return LEAST_REACH * float(opposite[len(opposite) // 2])
    tail = np.log(distances[-1 - math.isqrt(2 * len(distances)) :])
    index = max(float(np.mean(tail[1:] - tail[0])) if len(tail) > 1 else 0, 1 / len(tail))
    # The estimate is least sure for the heaviest tails, so they get more room.
    beyond = tail[0] - tail[-1] + index * (1 + index / 2) * math.log(RARITY * len(tail))
    return float(distances[-1]) * max(LEAST_REACH, math.exp(min(beyond, math.log(MOST_REACH))))
