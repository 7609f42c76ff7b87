"""With no hints, scores and intervals hold on later rows and on new customers."""

import numpy as np
import polars as pl
import pytest

from ensemble_core import InputError, Options, load
from tests.ensemble_core.panels import customers, dates, shuffled, stores
from tests.ensemble_core.samples import codes, fit

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_core.errors.InputWarning")

METHODS = [
    {"method": "blend"},
    {"method": "stack"},
    {"method": "select"},
    {"method": "bagging", "n_members": 15},
]
BAG = METHODS[-1]
SALES = stores(dates("2021-01-04", 168, 7))
PAST, LATER = SALES[:-96], SALES[-96:]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def sales():
    return fit(PAST, method="blend")


def answer(model, frame):
    return model.answer(model.schema.encode(pl.DataFrame(frame)), Options(coverage=0.9))


def error_and_coverage(model, frame):
    found, y = answer(model, frame), frame["y"].to_numpy()
    low, high = np.array(found.intervals, float).T
    return np.sqrt(np.mean((y - found.predictions) ** 2)), np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize("spec", [*METHODS, {"time_limit": 4}], ids=str)
def test_the_score_and_the_intervals_hold_on_the_next_weeks(spec):
    model = fit(shuffled(PAST), **spec)
    error, coverage = error_and_coverage(model, LATER)
    assert 0.6 < error / model.report.score < 1.4 and coverage > 0.8
    assert model.report.score < model.report.baseline


def test_the_report_says_what_was_found_and_holds_the_backtests(sales):
    report = sales.report
    assert "'when'" in report.validation and "'store'" in report.validation
    assert (report.structure.series, report.structure.step) == (["store"], "1 week")
    assert report.structure.last_time == str(PAST["when"].max())
    assert report.baseline_kind == "last_cycle" and not report.warnings
    assert [case.case for case in report.cases] == ["known", "new"]
    assert report.score == report.cases[0].score < report.cases[1].score
    assert [each.first for each in report.by_distance] == list(range(1, 9))
    last = report.backtests[-1]
    assert last.origin < last.times[0] and last.times[-1] == report.structure.last_time
    assert last.actual[-1] == pytest.approx(PAST[-12:]["y"].mean())


def test_a_row_gets_one_answer_alone_among_others_and_after_saving(sales, tmp_path):
    rows = pl.concat([LATER[:5], LATER[:2].with_columns(store=pl.lit(99, int)), PAST[:3]])
    sales.save(tmp_path / "model")
    together = answer(load(tmp_path / "model"), rows)
    for row, alone in enumerate(answer(sales, rows[i : i + 1]) for i in range(len(rows))):
        assert alone.predictions[0] == together.predictions[row]
        assert list(alone.intervals[0]) == list(together.intervals[row])
    widths = np.ptp(together.intervals, axis=1)
    assert widths[5:7].min() > 2 * widths[:5].max()


@pytest.mark.parametrize("month", ["%m", "%B"])
def test_a_year_and_a_month_predict_as_well_as_a_date(month, tmp_path):
    dated, when = stores(dates("2015-01", 72, unit="M"), cycle=12), pl.col("when").dt
    spread = dated.with_columns(year=when.year(), month=when.strftime(month)).drop("when")
    by_date, by_parts = (fit(each[:-72], method="blend") for each in (dated, spread))
    assert by_parts.report.structure.time_parts == ["month"]
    assert by_parts.report.structure.last_time == by_date.report.structure.last_time
    by_parts.save(tmp_path / "model")
    error, coverage = error_and_coverage(load(tmp_path / "model"), spread[-72:])
    assert error < 1.2 * error_and_coverage(by_date, dated[-72:])[0]
    assert coverage > 0.75


def test_gaps_late_starts_and_missing_dates_are_learned_from():
    is_late = (pl.col("store") > 19) & (pl.col("when") < np.datetime64("2023-09-01"))
    frame = PAST.filter(~is_late).sample(fraction=0.85, seed=0, shuffle=True)
    frame = frame.with_columns(when=pl.when(pl.int_range(pl.len()) > 5).then("when"))
    model = fit(frame, method="blend")
    assert error_and_coverage(model, LATER)[0] < 1.4 * model.report.score
    assert np.isfinite(model.predict([{"when": None, "store": 12}])).all()


@pytest.mark.parametrize(("horizon", "steps"), [(3, 3), ("3 months", 13), ("14 days", 2)])
def test_the_horizon_sets_how_far_backtests_look(horizon, steps):
    report = fit(PAST, **BAG, horizon=horizon).report
    assert report.structure.horizon == report.by_distance[-1].last == steps


@pytest.mark.parametrize(
    ("frame", "horizon", "words"),
    [
        (PAST, "5 years", "the limit is"),
        (customers(), 3, "needs a time"),
        (PAST, "soon", "horizon"),
    ],
)
def test_a_horizon_that_cannot_be_used_is_refused(frame, horizon, words):
    with pytest.raises(ValueError, match=words) as refusal:
        fit(frame, **BAG, horizon=horizon)
    assert horizon == "soon" or refusal.type is InputError


def test_what_the_user_sets_wins():
    plain = fit(PAST, **BAG, validation={"kind": "kfold"})
    assert plain.report.validation == "5 folds" and "changes_over_time" in codes(plain)
    named = fit(PAST, **BAG, validation={"time": "when", "group": "store", "folds": 3}).report
    assert named.structure.series == ["store"] and len(named.backtests) <= 3
    grouped = fit(customers(), **BAG, validation={"group": "who"}).report
    assert grouped.cases is None and "who" not in [each.name for each in grouped.features]


@pytest.mark.parametrize("days", [200, 560])
@pytest.mark.parametrize("members", [None, ["ridge"]])
def test_a_trend_goes_on_through_new_year(rng, days, members):
    first = str(np.datetime64("2024-12-06") - days)
    y = -40 + 0.5 * np.arange(days) + rng.normal(0, 3, days)
    model = fit({"day": dates(first, days), "y": y}, method="blend", members=members)
    answers = model.predict([{"day": "2024-12-31"}, {"day": "2025-01-01"}])
    assert answers == pytest.approx(-40 + 0.5 * (days + np.array([25, 26])), abs=5)


def test_intervals_widen_with_the_distance_ahead(rng):
    frame = {"day": dates("2022-01-01", 900), "y": rng.normal(size=900).cumsum()}
    later = {"day": ["2024-06-20", "2024-07-20", "2024-12-20"]}
    near, middle, far = np.ptp(answer(fit(frame, **BAG), later).intervals, axis=1)
    assert 2 * near < middle < far / 1.5


@pytest.mark.parametrize("seed", range(3))
def test_auto_starts_a_wandering_series_from_its_last_value(seed):
    days, y = dates("2022-01-01", 990), 500 + np.random.default_rng(seed).normal(size=900).cumsum()
    model = fit({"day": days[:900], "y": y}, time_limit=4)
    found = answer(model, {"day": days[[900, -1]]})
    near, far = np.diff(found.intervals).ravel()
    assert found.predictions[0] == pytest.approx(y[-1], abs=1.5)
    assert far > 2 * near
    assert model.report.score <= 1.1 * model.report.baseline


def test_a_peak_that_came_only_once_is_expected_again(rng):
    week = np.repeat(np.arange(100), 10)
    y = np.tile(rng.uniform(100, 500, 10), 100) * rng.normal(1, 0.04, 1000)
    frame = stores(dates("2022-01-03", 100, 7), 10).with_columns(y=y * (1 + (week % 52 == 44)))
    peak = frame.filter(week == 96)
    predicted = fit(frame.filter(week < 92), method="blend").predict(peak)
    assert predicted == pytest.approx(peak["y"].to_numpy(), rel=0.25)


@pytest.mark.parametrize("spec", METHODS, ids=str)
def test_new_and_known_customers_each_get_their_own_score(spec):
    frame, is_later = customers(each=10), np.arange(1500) % 10 >= 8
    model = fit(frame.filter(~is_later), **spec)
    new, known = model.report.cases
    assert (new.case, new.score) == ("new", model.report.score) and known.score < 1.2
    for case, rows in ((new, customers(first=500)), (known, frame.filter(is_later))):
        error, coverage = error_and_coverage(model, rows)
        assert error == pytest.approx(case.score, rel=0.25) and 0.8 < coverage < 0.98


def test_an_ignored_customer_column_still_keeps_its_rows_together():
    report = fit(customers(), **BAG, ignore=["who"]).report
    assert report.score > 2.5 and report.structure.group == ["who"] and report.cases is None


def test_dated_visits_by_returning_customers_are_scored_forward_for_classes(rng):
    frame = shuffled(customers(each=12)).with_columns(
        on=dates("2023-01-01", 500)[np.sort(rng.integers(500, size=1800))], y=pl.col("y") > 0
    )
    model = fit(frame[:1500], method="blend")
    assert (model.report.structure.time, model.report.structure.group) == ("on", ["who"])
    known, new = model.report.cases
    assert known.case == "known" and known.score > new.score + 0.1
    assert model.evaluate(frame[1500:]).score == pytest.approx(known.score, abs=0.05)
    found = answer(model, pl.concat([frame[1500:], frame[:9].with_columns(who=pl.lit("new"))]))
    assert all(label in held for label, held in zip(found.predictions, found.sets, strict=True))


def test_intervals_follow_skew_and_never_go_below_zero(rng):
    x = rng.uniform(0, 1, 6000)
    frame = pl.DataFrame({"x": x, "y": (1 + 3 * x) * rng.lognormal(0, 0.8, 6000)})
    model = fit(frame[:3000], method="select", members=["ridge"])
    found = answer(model, frame[3000:])
    low, high = found.intervals.T
    assert low.min() >= 0 and np.mean(high - found.predictions) > 1.5 * np.mean(
        found.predictions - low
    )
    assert error_and_coverage(model, frame[3000:])[1] == pytest.approx(0.9, abs=0.03)
