"""How far ahead a model predicts, and the origins of the backtests that score it."""

import re
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.series.clock import UNIT_DAYS, Clock
from ensemble_core.spec import HORIZON_PATTERN, Spec
from ensemble_core.structure.columns import correlation
from ensemble_core.structure.search import Structure
from ensemble_core.tables import Table
from ensemble_core.validation.columns import complete

BACKTESTS = 6
# Every backtest trains on at least this share of the rows.
LEAST_TRAINING = 0.4
# From a step of this many days upwards, a series is predicted this many days ahead by default.
DEFAULT_HORIZONS = {300: 1096, 25: 365, 5: 56, 1: 42, 0: 28}
MOST_DEFAULT_STEPS = 2016
USUAL_CYCLES = (4, 7, 12, 24, 52)


@dataclass(frozen=True)
class Timeline:
    clock: Clock
    steps: Floats  # Each row has one, and the latest is 0.
    cycle: int | None
    horizon: int
    origins: tuple[float, ...]


def make_timeline(
    table: Table, spec: Spec, structure: Structure, key: Indices, y: Floats
) -> Timeline | None:
    if structure.time is None:
        if spec.horizon is not None:
            raise InputError(
                "'horizon' needs a time column, and none was found; name it in validation.time."
            )
        return None
    times, layout = structure.times(table)
    if spec.validation.time:
        complete(times, structure.time, "time")
    clock = Clock.fit(times, layout, key if structure.is_series else np.zeros_like(key))
    # A row without a time always trains, and is never scored.
    steps = clock.steps(np.nan_to_num(times, nan=np.nanmin(times)))
    cycle = _cycle(clock, key, steps, y) if structure.is_series else None
    count, span = spec.validation.folds or BACKTESTS, -int(steps.min())
    room = max(1, -int(np.quantile(steps, LEAST_TRAINING, method="lower")))
    if spec.horizon is not None:
        horizon = _given_horizon(spec.horizon, clock, span)
    elif structure.is_series:
        horizon = max(1, min(_default_horizon(clock), room // count, span // 10))
    else:
        horizon = max(1, int(0.8 * room) // count)
    # A backtest with no earlier cycle to go by would misjudge the members that use one.
    if cycle and span + 1 - cycle >= 3 * horizon:
        room = min(room, span + 1 - cycle)
    # The backtests reach back a year, so that the score holds in any season.
    reach = max(horizon, min(room, max(count * horizon, cycle or 0)))
    origins = np.linspace(-horizon, -reach, min(count, reach // horizon)).round()[::-1]
    return Timeline(clock, steps, cycle, horizon, tuple(origins.tolist()))


def _default_horizon(clock: Clock) -> int:
    if clock.layout == "number":
        return 12
    days = next(days for step, days in DEFAULT_HORIZONS.items() if clock.step >= step)
    return min(clock.steps_in(days), MOST_DEFAULT_STEPS)


def _given_horizon(given: int | str, clock: Clock, span: int) -> int:
    steps = given
    if isinstance(steps, str):
        if clock.layout == "number":
            raise InputError(
                "The time column holds numbers, so give 'horizon' as a count of steps."
            )
        count, unit = re.findall(HORIZON_PATTERN, steps)[0]
        steps = clock.steps_in(int(count) * UNIT_DAYS[unit])
    if steps > (most := max(1, span // 2)):
        raise InputError(
            f"A 'horizon' of {clock.in_words(steps)} cannot be tested on {clock.in_words(span + 1)}"
            f" of rows; the limit is {clock.in_words(most)}."
        )
    return steps


def _cycle(clock: Clock, key: Indices, steps: Floats, y: Floats) -> int | None:
    """Dates repeat by the year. For numbered steps, see whether the changes repeat."""
    if clock.layout != "number":
        return clock.year if clock.year and clock.year < -steps.min() else None
    changes = np.diff(y[np.lexsort((steps, key))])
    changes = np.clip(changes, *np.quantile(changes, [0.02, 0.98]))
    likely = [cycle for cycle in USUAL_CYCLES if 2 * cycle <= -steps.min()]
    repeats = {cycle: correlation(changes[cycle:], changes[:-cycle]) for cycle in likely}
    best = max([0.25, *(0.9 * each for each in repeats.values())])
    return next((cycle for cycle in likely if repeats[cycle] >= best), None)
