"""Rows unlike any in training get a warning and no interval. Ordinary rows get neither."""

import numpy as np
import polars as pl
import pytest

from ensemble_core import Options
from tests.ensemble_core.model.test_model import ask
from tests.ensemble_core.samples import fit, sample

LINE = {"method": "select", "members": ["linear"]}


def ordinary(rng, rows):
    return pl.DataFrame(
        {
            "area": rng.uniform(200, 2000, rows),
            "rooms": rng.poisson(2, rows),
            "height": rng.normal(170, 8, rows),
            "size": rng.lognormal(4.6, 0.4, rows),
            "income": rng.lognormal(10, 1.5, rows),
            "claim": (rng.random(rows) < 0.05) * rng.pareto(1.2, rows),
            "change": rng.standard_t(2, rows),
            "wait": rng.exponential(3, rows),
            "y": rng.normal(size=rows),
        }
    )


def holds_anything(model, answer):
    (low, high), (least, most) = answer.intervals.T, model.ranges.widest
    assert np.isfinite(answer.intervals).all()
    return (low <= least) & (high >= most)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("rows", [200, 2000])
def test_new_draws_are_ordinary_and_wild_values_are_not(rows, seed):
    rng = np.random.default_rng(seed)
    model, fresh = fit(ordinary(rng, rows), **LINE), ordinary(rng, rows)
    # The heaviest tail does now and then give a value hundreds of times the largest seen.
    assert {each.column for each in ask(model, fresh).warnings} <= {"claim"}
    assert holds_anything(model, ask(model, fresh, coverage=0.9)).sum() <= 1
    wild = [("area", -999), ("area", 20_000), ("rooms", -1), ("rooms", 999), ("height", 1700),
            ("size", -999), ("size", 99_999), ("income", 1e12), ("wait", None)]  # fmt: skip
    for column, value in wild:
        row = fresh[:1].with_columns(pl.lit(value).alias(column))
        answer = ask(model, row, coverage=0.9)
        assert [each.column for each in answer.warnings] == [column]
        assert holds_anything(model, answer).all()


def test_only_the_unusual_rows_get_the_widest_interval_by_either_route():
    frame = sample("regression").with_columns(b=pl.when(pl.col("b") > -1).then("b"))
    model = fit(frame, **LINE)
    rows = pl.DataFrame(
        {"a": [0, 10**6, 0, 0, 0], "b": [0, 0, None, 0, 0], "kind": ["p", "p", "p", "new", None]}
    )
    for source in (rows.to_dicts(), rows.write_csv().encode()):
        answer = model.answer(model.schema.encode(source), Options(coverage=0.9))
        assert holds_anything(model, answer).tolist() == [False, True, False, False, True]
        assert {(each.code, each.column) for each in answer.warnings} == {
            ("far_outside_training", "a"),
            ("unseen_category", "kind"),
            ("never_missing_in_training", "kind"),
        }
    with pytest.warns(UserWarning, match="far outside"):
        model.predict(rows[1])
    assert model.evaluate(rows[:2].with_columns(y=1.0)).warnings[0].column == "a"


def test_an_unusual_rows_set_holds_every_class():
    model = fit(sample("multiclass"), **LINE)
    rows = pl.DataFrame({"a": [3, 300], "b": [0, 0], "kind": ["p", "p"]})
    assert ask(model, rows, coverage=0.9).sets == [("top",), ("low", "mid", "top")]


@pytest.mark.parametrize(
    ("times", "later", "never"),
    [
        ((np.datetime64("2022-01-01") + np.arange(200)).astype(str), "2026-06-01", "9999-12-31"),
        (202201 + np.arange(200) // 25, 202501, 999912),
    ],
)
def test_later_times_are_ordinary(times, later, never):
    y = np.arange(200) + np.random.default_rng(0).normal(size=200)
    model = fit({"at": times, "y": y}, validation={"time": "at"}, **LINE)
    assert not ask(model, pl.DataFrame({"at": [later]})).warnings
    [warning] = ask(model, pl.DataFrame({"at": [never]})).warnings
    assert warning.column == "at" and str(never) in warning.message


def test_a_warning_does_not_tell_a_training_value():
    salary = np.linspace(21_345, 98_765, 100)
    model = fit({"salary": salary, "y": np.sqrt(salary)}, method="select", members=["ridge"])
    [notice] = model.answer(model.schema.encode([{"salary": 5e9}])).warnings
    assert "5000000000" in notice.message and "above" in notice.message
    assert "21345" not in notice.message and "98765" not in notice.message
