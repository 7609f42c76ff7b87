"""Simple forecasts from running totals. Only steps up to a row's origin are ever read."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled

LEVEL, TREND, SEASON = 0, 1, 2
# A series that grew or shrank by more than this was probably opening or closing.
_MOST_GROWTH = 4.0
# A seasonal change counts for half when it is this many times the usual error of such a change.
_CLEAR_CHANGE = 2.0
_NOISE_SAMPLES = 12


@compiled
def _mean(totals: Floats, start: int, stop: int) -> float:
    if stop <= start:
        return np.nan
    return (totals[stop - 1] - (totals[start - 1] if start else 0.0)) / (stop - start)


@compiled
def _count_up_to(steps: Indices, step: int) -> int:
    low, high = 0, len(steps)
    while low < high:
        middle = (low + high) // 2
        if steps[middle] <= step:
            low = middle + 1
        else:
            high = middle
    return low


@compiled
def _between(steps: Indices, totals: Floats, after: int, last: int) -> float:
    return _mean(totals, _count_up_to(steps, after), _count_up_to(steps, last))


@compiled
def _trend(steps: Indices, totals: Floats, step: int, window: int) -> float:
    """Draw a line through the means of the last two windows."""
    stop = len(steps)
    window = min(window, stop // 2)
    if window < 2:
        return np.nan
    middle, start = stop - window, stop - 2 * window
    late, early = _mean(totals, middle, stop), _mean(totals, start, middle)
    late_step = (steps[middle] + steps[stop - 1]) / 2
    early_step = (steps[start] + steps[middle - 1]) / 2
    return late + (late - early) * (step - late_step) / (late_step - early_step)


@compiled
def _season(
    steps: Indices, totals: Floats, step: int, periods: int, forecast: Indices, is_ratio: bool
) -> float:
    """Average the same point of earlier cycles, and bring it to the latest level."""
    cycle, window, half = forecast[2], forecast[3], forecast[4]
    last = steps[-1]
    first = max(1, (step - last + cycle - 1) // cycle)
    values = levels = 0.0
    found = 0
    # A few more cycles are tried than are needed, in case of gaps.
    for back in range(first, first + periods + 2):
        then = step - back * cycle
        value = _between(steps, totals, then - half - 1, then + half)
        level = 0.0
        if window:
            # The level is taken at the same point of a cycle as the latest one.
            end = last - back * cycle
            is_whole = end - window // 2 >= steps[0]
            level = _between(steps, totals, end - window, end) if is_whole else np.nan
        if not np.isnan(value + level):
            values, levels, found = values + value, levels + level, found + 1
            if found == periods:
                break
    if not found:
        return np.nan
    if not window:
        return values / found
    latest = _between(steps, totals, last - window, last)
    if not is_ratio:
        return (values - levels) / found + latest
    growth = latest * found / levels if levels > 0 else 1.0
    return values / found * min(max(growth, 1 / _MOST_GROWTH), _MOST_GROWTH)


@compiled
def _clear_change(
    steps: Indices, totals: Floats, step: int, forecast: Indices, is_ratio: bool
) -> float:
    """Return the change that the last cycle predicts, as far as it stands out from the noise."""
    cycle, window, width, last = forecast[2], forecast[3], 2 * forecast[4] + 1, steps[-1]
    level = _between(steps, totals, last - window, last)
    change = _season(steps, totals, step, 1, forecast, is_ratio) - level
    if np.isnan(change) or change == 0:
        return 0.0
    # The noise is how much the difference from a cycle before has lately varied.
    count, total, squares = 0, 0.0, 0.0
    for end in range(last, last - _NOISE_SAMPLES * width, -width):
        now = _between(steps, totals, end - width, end)
        difference = now - _between(steps, totals, end - cycle - width, end - cycle)
        if not np.isnan(difference):
            count, total, squares = count + 1, total + difference, squares + difference**2
    variance = (squares - total**2 / count) / (count - 1) if count > 2 else (0.05 * level) ** 2
    return change / (1 + (_CLEAR_CHANGE**2 * variance / change**2) ** 2)


@compiled
def forecast_rows(
    starts: Indices,
    all_steps: Indices,
    all_totals: Floats,
    forecasts: Indices,
    is_ratio: bool,
    series: Indices,
    row_steps: Indices,
    origins: Indices,
    out: Floats,
) -> None:
    """Fill `out`, which starts as NaN, for the rows whose series has begun by their origin."""
    for row in range(len(series)):
        if series[row] < 0:
            continue
        start, stop = starts[series[row]], starts[series[row] + 1]
        known = _count_up_to(all_steps[start:stop], origins[row])
        if not known:
            continue
        steps, totals = all_steps[start : start + known], all_totals[start : start + known]
        for column in range(len(forecasts)):
            forecast, step = forecasts[column], row_steps[row]
            rule, periods, cycle = forecast[0], forecast[1], forecast[2]
            if rule == LEVEL:
                value = _mean(totals, max(known - periods, 0), known)
            elif rule == TREND:
                value = _trend(steps, totals, step, periods)
            else:
                value = _season(steps, totals, step, periods, forecast, is_ratio)
            if cycle and rule != SEASON:
                value += _clear_change(steps, totals, step, forecast, is_ratio)
            out[row, column] = 0.0 if is_ratio and value < 0 else value
