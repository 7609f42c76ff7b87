"""Building a case's view of the features, with each row's history as of its own origin."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.registry import Tree
from ensemble_core.series.clock import YEAR, Clock
from ensemble_core.series.date_parts import DatePart
from ensemble_core.series.forecasts import simple_forecasts
from ensemble_core.series.history import History
from ensemble_core.series.view import SEASON_FEATURES, View
from ensemble_core.spec import MONOTONE_BASE, Spec
from ensemble_core.structure.date_parts import read_part
from ensemble_core.training.planning.plan import Plan
from ensemble_core.training.planning.timeline import Timeline
from ensemble_core.validation.duplicates import Keys
from ensemble_core.validation.splits import Splitter

# Over a shorter span, this part of a date only stands in for the trend.
LEAST_DAYS_FOR_SEASON, LEAST_DAYS_FOR_DAY = 1.25 * YEAR, 90
BASELINES = ("last_value", "last_cycle", "last_week", "last_day")


@dataclass(frozen=True)
class ViewedData:
    data: TrainingSet
    view: View | None = None
    clock: Clock | None = None  # It is set if the time is a feature.
    distances: Indices | None = None  # Each row lies this many steps after its origin.
    # These are the positions of the simple forecasts among the features, by name.
    forecasts: dict[str, int] = field(default_factory=dict)
    # These simple forecasts have a value for every row, or NaN.
    baselines: dict[str, Floats] = field(default_factory=dict)


def view_data(
    plan: Plan,
    data: TrainingSet,
    splitter: Splitter,
    keys: Keys | None = None,
    hidden: Sequence[int] = (),
) -> ViewedData:
    """With `keys`, the rows of a series or a group may use its earlier targets."""
    data, timeline = replace(data, units=splitter.units), plan.timeline
    if timeline is None:
        return _viewed(data, View(np.array(hidden, np.int64), None, None))
    time = str(plan.structure.time)
    parts = {each.name: j for j, each in enumerate(data.features) if each.column == time}
    clock = _clock_of_features(plan, data, parts.get(f"{time}: time", parts.get(time)))
    origins = _origins(timeline, splitter)
    distances = (timeline.steps - origins).astype(np.int64)
    if clock.feature is None or data.features[clock.feature].levels:
        viewed = _viewed(data, View(np.array(hidden, np.int64), None, None))
        return replace(viewed, distances=distances)
    days = -timeline.steps.min() * clock.step * (clock.layout != "number")
    replaced = ["month", *["day"] * bool(days < LEAST_DAYS_FOR_DAY)]
    hidden = [*hidden, *(parts[name] for p in replaced if (name := f"{time}: {p}") in parts)]
    has_season = days >= LEAST_DAYS_FOR_SEASON and clock.year is not None
    view = View(np.array(hidden, np.int64), clock if has_season else None, None)
    added = [Feature(f"{time}: {name}", time) for name in SEASON_FEATURES if has_season]
    viewed = replace(_viewed(data, view, added), clock=clock, distances=distances)
    has_series = plan.structure.is_series or bool(plan.structure.keys)
    if keys is None or not has_series or data.n_classes > 2:
        return viewed
    return _with_history(plan, viewed, data.x, keys, origins)


def _clock_of_features(plan: Plan, data: TrainingSet, feature: int | None) -> Clock:
    """The time is a feature only if each of its columns is."""
    assert plan.timeline is not None
    positions, parts = {each.name: j for j, each in enumerate(data.features)}, []
    for unit, column in plan.structure.parts:
        if (j := positions.get(column)) is None:
            return plan.timeline.clock
        numbers = read_part(plan.table, column)
        parts.append(DatePart.fit(unit, j, data.features[j].levels, data.x, numbers))
    return replace(plan.timeline.clock, feature=feature, parts=tuple(parts))


def _viewed(data: TrainingSet, view: View, added: Sequence[Feature] = ()) -> ViewedData:
    if not len(view.hidden) and not added:
        return ViewedData(data)
    features = list(data.features)
    for position in view.hidden:
        features[position] = replace(features[position], levels=0)
    return ViewedData(replace(data, x=view.apply(data.x), features=(*features, *added)), view)


def _origins(timeline: Timeline, splitter: Splitter) -> Indices:
    """A held-out row looks ahead from its backtest's origin, and another from a random distance."""
    rng = np.random.default_rng(splitter.seed)
    steps = timeline.steps.astype(np.int64)
    splits = splitter.splits()
    ends = splitter.origins or [steps[split.counts() > 0].max() for split in splits]
    horizon = timeline.horizon if splitter.origins else -int(min(ends, default=-1))
    origins = steps - rng.integers(1, horizon + 1, len(steps))
    for end in ends:
        origins[(steps > end) & (steps <= end + horizon)] = end
    return origins


def _with_history(
    plan: Plan, viewed: ViewedData, x: Floats, keys: Keys, origins: Indices
) -> ViewedData:
    assert plan.timeline is not None and viewed.clock is not None
    data, is_series = viewed.data, plan.structure.is_series
    span = -int(plan.timeline.steps.min())
    forecasts = simple_forecasts(viewed.clock, plan.timeline.cycle, span, is_series)
    history = History.fit(viewed.clock, keys, list(forecasts.values()), x, data.y)
    values = history.features(x, origins)
    values[np.isnan(viewed.clock.times_of(x)), :-1] = np.nan
    if is_series and not data.n_classes:
        found = dict(zip(forecasts, values.T, strict=False))
        viewed = replace(viewed, baselines={n: found[n] for n in BASELINES if n in found})
    if not _chooses_members(plan.spec):
        return viewed
    column = f"earlier {plan.target.name}"
    added = [Feature(f"{column}: {name}", column) for name in (*forecasts, "distance")]
    positions = {name: len(data.features) + j for j, name in enumerate(forecasts)}
    return replace(
        viewed,
        data=replace(data, x=np.hstack([data.x, values]), features=(*data.features, *added)),
        view=replace(viewed.view or View(np.empty(0, np.int64), None, None), history=history),
        forecasts=positions if viewed.baselines else {},
    )


def _chooses_members(spec: Spec) -> bool:
    """Members that the user names see the table's own columns, as their parameters describe."""
    is_default = spec.members is None and spec.learner in (Tree(), MONOTONE_BASE)
    return is_default or spec.method == "auto"
