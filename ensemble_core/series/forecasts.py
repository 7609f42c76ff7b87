"""The simple forecasts of a series that suit its step. Members learn from them."""

from typing import NamedTuple

from ensemble_core.series.clock import UNIT_DAYS, Clock
from ensemble_core.series.history_jit import LEVEL, SEASON, TREND


class Forecast(NamedTuple):
    """These five numbers are stored in model files, and `history_jit` computes them."""

    rule: int
    periods: int  # It averages this many values, or this many cycles.
    cycle: int = 0  # With one, a level or a trend also follows the clear peaks of the last cycle.
    growth_window: int = 0  # Each earlier cycle is scaled by the change in a level this long.
    half_width: int = 0  # Each earlier cycle is averaged over this many steps on either side.


def simple_forecasts(
    clock: Clock, cycle: int | None, span: int, is_series: bool
) -> dict[str, Forecast]:
    """`cycle` is the longest cycle in steps, which for dates is a year."""
    short, medium, long = _windows(clock, cycle)
    found = {
        "last_value": Forecast(LEVEL, 1),
        "short_level": Forecast(LEVEL, short),
        "level": Forecast(LEVEL, medium),
        "long_level": Forecast(LEVEL, long),
    }
    if not is_series:
        return found
    found |= {"trend": Forecast(TREND, medium), "long_trend": Forecast(TREND, long)}
    for name in ("day", "week"):
        if clock.layout != "number" and clock.step <= UNIT_DAYS[name] / 2:
            steps = clock.steps_in(UNIT_DAYS[name])
            found[f"last_{name}"] = Forecast(SEASON, 1, steps)
            found[f"recent_{name}s"] = Forecast(SEASON, 4, steps)
            found[f"usual_{name}"] = Forecast(SEASON, 16, steps)
    if cycle and span < 2 * cycle:
        # No backtest can measure a peak that came only once, so levels assume that it recurs.
        half = cycle // 105
        steady = {name: each for name, each in found.items() if each.rule != SEASON}
        steady["latest_level"] = steady.pop("last_value")
        for name, each in steady.items():
            window = min(max(each.periods, 2 * half + 1), medium)
            found[name] = Forecast(each.rule, each.periods, cycle, window, half)
    if cycle:
        # A week around the same day, or a step either side, evens out holidays that move.
        around = max(1, cycle // 104)
        found |= {
            "last_cycle": Forecast(SEASON, 1, cycle),
            "last_cycle_grown": Forecast(SEASON, 1, cycle, medium),
            "cycles_grown_lately": Forecast(SEASON, 3, cycle, short),
            "cycles_grown": Forecast(SEASON, 3, cycle, medium),
            "cycles_smoothed": Forecast(SEASON, 3, cycle, medium, around),
        }
    return found


def _windows(clock: Clock, cycle: int | None) -> tuple[int, ...]:
    if clock.layout == "number" or clock.year is None:
        return (3, 12, 36) if cycle is None else (3, cycle, 4 * cycle)
    days = (7, 28, 182) if clock.step < 5 else (28, 91, 364) if clock.step < 25 else (91, 365, 730)
    return tuple(max(2, clock.steps_in(each)) for each in days)
