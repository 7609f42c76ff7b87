import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.series.clock import Clock, as_days
from ensemble_core.series.forecasts import simple_forecasts
from ensemble_core.series.history import History
from ensemble_core.validation.duplicates import Keys


def history(steps, series, y, cycle):
    x = np.column_stack([steps, series]).astype(float)
    clock = Clock("number", float(max(steps)), 1.0, feature=0)
    forecasts = simple_forecasts(clock, cycle, int(np.ptp(steps)), is_series=True)
    return History.fit(clock, Keys.fit(x, [1]), list(forecasts.values()), x, y), x, list(forecasts)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from([None, 4, 30]), st.sampled_from([-50, 0]))
def test_a_forecast_ignores_all_that_follows_its_origin_and_other_series(seed, cycle, least):
    rng = np.random.default_rng(seed)
    steps, series = rng.integers(50, size=150), rng.integers(3, size=150)
    y, origin = rng.uniform(least, 100, 150), -int(rng.integers(1, 40))
    fitted, x, _ = history(steps, series, y, cycle)
    is_past = (fitted.clock.steps_of(x) <= origin) & (series == 0)
    altered = history(steps, series, np.where(is_past, y, 3 * y), cycle)[0]
    rows = x[(fitted.clock.steps_of(x) > origin) & (series == 0)]
    origins = np.full(len(rows), origin)
    np.testing.assert_array_equal(fitted.features(rows, origins), altered.features(rows, origins))


def test_the_forecasts_match_those_worked_by_hand():
    y = np.outer([1, 2, 4], [10.0, 20, 30, 40]).ravel()
    fitted, _, names = history(np.arange(12), np.zeros(12), y, cycle=4)
    found = dict(zip([*names, "distance"], fitted.features(np.array([[13.0, 0]]))[0], strict=True))
    expected = {"last_value": 160, "level": 100, "last_cycle": 80, "last_cycle_grown": 160}
    assert {name: found[name] for name in expected} == expected
    assert found["trend"] == 100 + 50 / 4 * (13 - 9.5) and found["distance"] == 2
    assert np.isnan(fitted.features(np.array([[13.0, np.nan]]))[0, :-1]).all()


@pytest.mark.parametrize("digits", ["yyyymm", "yyyymmdd"])
def test_months_are_whole_steps_whatever_their_length(digits):
    months = [100 * year + month for year in (2023, 2024) for month in range(1, 13)]
    times = as_days(
        np.array(months) * 1.0 if digits == "yyyymm" else np.array(months) * 100.0 + 1, digits
    )
    clock = Clock.fit(times, digits, np.zeros(24, int))
    assert clock.steps(times).tolist() == list(range(-23, 1))
    assert (clock.in_words(3), clock.shown(2), clock.year) == ("3 months", "2025-02-01", 12)
