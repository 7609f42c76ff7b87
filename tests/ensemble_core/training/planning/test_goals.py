"""Metrics, exposure, monotone columns and costs, for every method."""

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError
from sklearn import metrics

from ensemble_core.errors import InputError
from ensemble_core.model.answer import Options
from ensemble_core.model.model import load
from ensemble_core.spec import Spec
from ensemble_core.tables import read_table
from ensemble_core.training import check, train

FOLDS = {"validation": {"folds": 3}}
AUTO = {"time_limit": 3}
MEMBERS = ["ridge", {"learner": "forest", "n_trees": 10, "min_leaf": 40}]
BAG = {"method": "bagging", "n_members": 8, "learner": {"learner": "tree", "min_leaf": 80}}
METHODS = {
    "auto": AUTO,
    "select": {"method": "select", "members": MEMBERS, **FOLDS},
    "blend": {"method": "blend", "members": MEMBERS, **FOLDS},
    "stack": {"method": "stack", "members": MEMBERS, **FOLDS},
    "gate": {"method": "stack", "meta": "gate", "members": MEMBERS, **FOLDS},
    "bagging": BAG,
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
QUICK = {"method": "blend", "members": ["ridge"], **FOLDS}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def trained(columns, **fields):
    spec = Spec.model_validate({"target": "y", **fields})
    return train(read_table(pl.DataFrame(columns)), spec, threads=2)


def fit(columns, **fields):
    return trained(columns, **fields).model


def ask(model, columns, **options):
    return model.answer(model.schema.encode(pl.DataFrame(columns)), Options(**options))


def codes(model):
    return {each.code for each in model.report.warnings}


@every_method
def test_a_quantile_follows_the_spread_where_the_mean_is_flat(rng, method):
    x = rng.uniform(0, 10, 8000)
    y = rng.normal(0, 1 + x)
    model = fit({"x": x[:3000], "y": y[:3000]}, quantile=0.9, **method)
    x, y = x[3000:], y[3000:]
    below = y <= model.predict(pl.DataFrame({"x": x}))
    assert [below[x < 5].mean(), below[x >= 5].mean()] == pytest.approx([0.9, 0.9], abs=0.035)
    low, high = ask(model, {"x": x}, coverage=0.8).intervals.T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.8, abs=0.04)
    assert (model.report.metric, model.report.quantile) == ("pinball", 0.9)


# For a lognormal target, each metric's best prediction is this multiple of the median.
@pytest.mark.parametrize(
    ("metric", "best", "peer"),
    [
        ("mae", 1, metrics.mean_absolute_error),
        ("mape", np.exp(-1), metrics.mean_absolute_percentage_error),
        ("rmsle", 1, metrics.root_mean_squared_log_error),
        ("poisson_deviance", np.exp(0.5), metrics.mean_poisson_deviance),
    ],
)
@pytest.mark.parametrize("method", ["blend", "stack", "bagging"])
def test_the_metric_is_what_is_trained(rng, method, metric, best, peer):
    x = rng.uniform(0, 10, 2500)
    median = 100 + 50 * x
    y = median * rng.lognormal(0, 1, len(x))
    result = trained({"x": x, "y": y}, metric=metric, **METHODS[method])
    held, report = result.held_out().drop_nulls("ensemble"), result.model.report
    assert report.score == pytest.approx(peer(held["actual"], held["ensemble"]))
    assert report.score < min(1.04 * peer(y, best * median), report.baseline)
    predicted = result.model.predict(pl.DataFrame({"x": x}))
    assert np.median(predicted / median) == pytest.approx(best, rel=0.15)


def test_the_default_bag_reaches_an_outer_quantile(rng):
    x = rng.uniform(0, 10, 3000)
    columns = {"x": x, "y": (10 + 5 * x) * rng.lognormal(0, 1, 3000)}
    result = trained(columns, method="bagging", n_members=20, quantile=0.9)
    held, report = result.held_out().drop_nulls("ensemble"), result.model.report
    assert (held["actual"] <= held["ensemble"]).mean() == pytest.approx(0.9, abs=0.025)
    assert report.score < report.baseline


def test_columns_of_predictions_blend_under_rmsle(rng):
    y = rng.lognormal(3, 1, 300)
    columns = {"a": y * rng.lognormal(0, 0.1, 300), "y": y}
    members = [{"learner": "column", "columns": ["a"]}]
    model = fit(columns, method="blend", members=members, metric="rmsle")
    assert model.predict(pl.DataFrame(columns)) == pytest.approx(columns["a"])


def policies(rng, rows):
    age, years = rng.uniform(18, 80, rows), rng.uniform(0.05, 1, rows)
    return {"age": age, "years": years, "y": rng.poisson(2 * years * np.exp(-age / 40))}


@every_method
def test_predictions_are_proportional_to_the_exposure(rng, method, tmp_path):
    fit(policies(rng, 4000), exposure="years", **method).save(tmp_path / "model")
    model = load(tmp_path / "model")
    years = np.array([0, 0.001, 1, 300])
    answer = ask(model, {"age": [40] * 4, "years": years}, coverage=0.9, members=True)
    for each in (answer.predictions, *answer.members.values()):
        assert each == pytest.approx(each[2] * years, rel=1e-12)
    assert np.isfinite(answer.intervals).all() and not answer.warnings
    fresh = policies(rng, 4000)
    answer, scored = ask(model, fresh, coverage=0.9), model.evaluate(pl.DataFrame(fresh))
    low, high = answer.intervals.T
    assert low.min() >= 0 and 0.87 < np.mean((low <= fresh["y"]) & (fresh["y"] <= high)) < 0.96
    assert np.mean(answer.predictions) == pytest.approx(fresh["y"].mean(), rel=0.08)
    rate = fresh["y"].sum() / fresh["years"].sum()
    assert scored.metric == "poisson_deviance"
    assert [scored.score, scored.baseline] == pytest.approx(
        [
            metrics.mean_poisson_deviance(fresh["y"], p)
            for p in (answer.predictions, rate * fresh["years"])
        ]
    )


def test_intervals_hold_for_small_and_large_exposures_alike(rng):
    age, cars = rng.uniform(18, 80, 8000), 10 ** rng.uniform(1, 4, 8000)
    fleets = pl.DataFrame({"age": age, "cars": cars, "y": rng.poisson(cars * np.exp(-age / 40))})
    model, fresh = fit(fleets[:4000], exposure="cars", **QUICK), fleets[4000:]
    low, high = ask(model, fresh, coverage=0.8).intervals.T
    held = ((fresh["y"] >= low) & (fresh["y"] <= high)).to_numpy()
    parts = held[cars[4000:] < 50], held[cars[4000:] > 2000]
    assert [part.mean() for part in parts] == pytest.approx([0.8, 0.8], abs=0.08)


def test_explanations_add_up_with_an_exposure(rng):
    model = fit(policies(rng, 1000), exposure="years", **QUICK)
    answer = ask(model, {"age": [50, 50], "years": [0, 3]}, explain=True)
    none, long = (each.contributions for each in answer.explanations)
    assert none["years"] < 0 < long["years"]
    base = answer.explanations[0].base
    assert [base + sum(each.values()) for each in (none, long)] == pytest.approx(answer.predictions)


def test_an_exposure_that_was_constant_in_training_still_scales(rng):
    model = fit(policies(rng, 300) | {"years": np.full(300, 2.0)}, exposure="years", **QUICK)
    one, three = model.predict([{"age": 30, "years": 1}, {"age": 30, "years": 3}])
    assert three == pytest.approx(3 * one)
    for years, cause in ((-1, "holds -1"), (None, "missing")):
        with pytest.raises(InputError, match=f"'years' .*{cause}"):
            model.predict([{"age": 30, "years": years}])


def test_rows_without_exposure_are_left_out(rng):
    columns = policies(rng, 300)
    columns["years"][:7] = 0
    model = fit(columns, exposure="years", **QUICK)
    assert model.report.rows == model.evaluate(pl.DataFrame(columns)).rows_scored == 293
    assert "rows_without_exposure" in codes(model)


def test_series_keep_exposure_and_monotone(rng):
    weeks = np.datetime64("2021-01-04") + 7 * np.arange(120)
    shop, price = np.repeat(np.arange(6), 120), rng.uniform(1, 3, 720)
    hours = rng.uniform(10, 60, 720)
    columns = {
        "week": np.tile(weeks, 6),
        "shop": np.char.add("s", shop.astype(str)),
        "hours": hours,
    }
    columns |= {"price": price, "y": rng.poisson(hours * (1 + shop) / price)}
    model = fit(columns, method="blend", exposure="hours", monotone={"price": "decreasing"})
    assert model.report.structure.series == ["shop"] and model.report.score < model.report.baseline
    row = {"week": "2023-05-01", "shop": "s3", "hours": 10}
    curve = model.predict([row | {"price": price} for price in np.linspace(0, 4, 41).tolist()])
    assert np.diff(curve).max() <= 1e-9 and curve[20] == pytest.approx(20, rel=0.2)
    assert model.predict([row | {"price": 2, "hours": 70}]) == pytest.approx(7 * curve[20])


@pytest.mark.parametrize("metric", [None, "tweedie_deviance"])
def test_a_useful_model_of_rare_claims_is_not_called_weak(rng, metric):
    risk = rng.normal(size=15_000)
    amounts = rng.poisson(0.05 * np.exp(0.5 * risk)) * rng.lognormal(6, 1, len(risk))
    assert "no_better_than_baseline" not in codes(
        fit({"x": risk, "y": amounts}, metric=metric, **QUICK)
    )
    noise = {"x": rng.permutation(risk), "y": amounts}
    assert "no_better_than_baseline" in codes(fit(noise, metric=metric, **QUICK))


def test_ridge_is_not_thrown_by_large_claims_on_short_exposures(rng):
    risk, years = rng.normal(size=6000), rng.uniform(0.003, 1, 6000)
    amounts = rng.poisson(0.1 * np.exp(0.7 * risk)) * rng.lognormal(6, 2, 6000)
    columns = {"x": risk, "area": rng.integers(0, 100, 6000), "years": years, "y": amounts}
    report = fit(columns, exposure="years", categorical=["area"], **QUICK).report
    assert report.score < 1.1 * report.baseline


def test_a_wild_member_does_not_upset_the_weights(rng):
    y = rng.lognormal(3, 1, 500)
    columns = {name: y * rng.lognormal(0, size, 500) for name, size in (("a", 0.1), ("b", 0.5))}
    columns["c"] = 1e12 * y
    members = [{"learner": "column", "columns": [name]} for name in columns]
    model = fit(columns | {"y": y}, method="blend", members=members, metric="poisson_deviance")
    assert [each.weight for each in model.report.members] == pytest.approx([1, 0, 0], abs=0.1)


def test_amounts_with_exposure_take_the_tweedie_deviance(rng):
    columns = policies(rng, 500)
    columns["y"] *= rng.integers(100, 5000, 500)
    assert fit(columns, exposure="years", **QUICK).report.metric == "tweedie_deviance"


@pytest.mark.parametrize(
    ("sizes", "task"),
    [
        ([880, 105, 13, 2], "regression"),
        ([90, 9, 1], "regression"),
        ([590, 250, 100, 60], "regression"),
        ([360, 375, 185, 80], "regression"),
        ([700, 220, 80], "regression"),
        ([200, 500, 250, 50], "classification"),
        ([135, 270, 271, 180, 90, 36, 12, 4], "regression"),
        ([50, 50, 50], "classification"),
        ([50, 30, 20], "classification"),
        ([80, 2, 40, 3], "classification"),
        ([95, 5], "classification"),
    ],
)
def test_small_counts_that_thin_out_are_numbers(rng, sizes, task):
    y = np.repeat(np.arange(len(sizes)), sizes)
    assert fit({"x": rng.normal(size=len(y)), "y": y}, **QUICK).report.task == task


@pytest.mark.parametrize("sign", [1, -1])
def test_predictions_and_intervals_keep_the_sign_of_the_target(rng, sign):
    x = rng.uniform(0, 10, 300)
    model = fit({"x": x, "y": sign * np.maximum(0, x - 5 + rng.normal(size=300))}, **QUICK)
    answer = ask(model, {"x": np.linspace(-50, 50, 101)}, coverage=0.9, members=True)
    for values in (answer.predictions, answer.intervals, answer.members["ridge"]):
        assert (sign * np.array(values)).min() == 0


def loans(rng, rows):
    income, debts, other = rng.normal(size=(3, rows))
    # The truth itself breaks the constraints in places, so only a constraint can keep them.
    risk = np.sin(3 * income) - income + 0.3 * debts * other - 0.1 * debts + rng.logistic(size=rows)
    region = rng.choice(["north", "south", "east"], rows)
    income[rng.random(rows) < 0.05] = np.nan
    return {"income": income, "debts": debts, "other": other, "region": region, "y": risk}


@pytest.mark.parametrize("kind", ["first class", "last class", "mean", "quantile", "deviance"])
@pytest.mark.parametrize("method", ["auto", "stack", "bagging"])
def test_monotone_holds_for_every_row(rng, method, kind):
    columns = loans(rng, 1000)
    y, fields = {
        "first class": (np.where(columns["y"] > 1, "bad", "good"), {}),
        "last class": (np.where(columns["y"] > 1, "yes", "no"), {}),
        "mean": (columns["y"], {}),
        "quantile": (columns["y"], {"quantile": 0.8}),
        "deviance": (np.exp(columns["y"] / 3), {"metric": "tweedie_deviance"}),
    }[kind]
    fields |= {"auto": {"time_limit": 2}, "stack": FOLDS, "bagging": {"n_members": 3}}[method]
    monotone = {"income": "decreasing", "debts": "increasing"}
    model = fit(columns | {"y": y}, method=method, monotone=monotone, **fields)
    rows = {name: np.repeat(values, 80) for name, values in loans(rng, 60).items()}
    for column, sign in (("debts", 1), ("income", -1)):
        swept = pl.DataFrame(rows | {column: np.tile(np.linspace(-4, 4, 80), 60)})
        outputs = model.outputs(model.features_of(swept))[:, model.decision.positive]
        curves = sign * outputs.reshape(60, 80)
        assert np.diff(curves).min() >= -1e-12
    assert (curves[:, -1] > curves[:, 0]).all()


def test_costs_set_the_threshold_and_leave_the_probabilities(rng):
    columns = loans(rng, 2000)
    columns["y"] = np.where(columns["y"] > 3, "bad", "good")
    frame, is_bad = pl.DataFrame(columns), columns["y"] == "bad"
    costs = {"false_positive": 1, "false_negative": 9}
    plain, model = fit(columns, **QUICK), fit(columns, costs=costs, metric="accuracy", **QUICK)
    assert np.array_equal(plain.predict_proba(frame), model.predict_proba(frame))
    flagged = model.predict(frame) == "bad"
    assert model.report.threshold == 0.1
    assert np.array_equal(flagged, model.predict_proba(frame)[:, 0] >= 0.1)
    expected = {
        "per_row": np.mean(1 * (flagged & ~is_bad) + 9 * (~flagged & is_bad)),
        "always_positive": np.mean(~is_bad),
        "always_negative": 9 * np.mean(is_bad),
    }
    assert dict(model.evaluate(frame).cost) == pytest.approx(expected)
    assert dict(model.report.cost) == pytest.approx(expected, rel=0.06)
    assert plain.report.cost is None


UP = {"monotone": {"x": "increasing"}}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "signed", "metric": "poisson_deviance"}, "'signed' holds -1"),
        ({"target": "signed", "exposure": "x"}, "negative"),
        ({"target": "signed", "metric": "rmsle"}, "negative"),
        ({"metric": "mape"}, "'y' is 0 in"),
        ({"exposure": "signed"}, "exposure column 'signed' holds -1"),
        ({"exposure": "gaps"}, "'gaps' has no value"),
        ({"exposure": "kind"}, "'kind' is a category"),
        ({"exposure": "absent"}, "absent"),
        ({"exposure": "x", "weight": "x"}, "another role"),
        ({"exposure": "x", "target": "kind"}, "regression needs numbers"),
        ({"exposure": "x", "task": "classification"}, "'exposure' needs a regression"),
        ({"quantile": 1}, "quantile"),
        ({"quantile": 0}, "quantile"),
        ({"quantile": 0.5, "metric": "rmse"}, "'quantile' needs the metric pinball"),
        ({"monotone": {"kind": "increasing"}}, "'kind' is a category"),
        ({"monotone": {"y": "increasing"}}, "It is the target"),
        ({"monotone": {"x": "up"}}, "increasing"),
        ({**UP, "categorical": ["x"]}, "'x' is a category"),
        ({**UP, "target": "kind"}, "3 classes"),
        ({**UP, "validation": {"time": "x"}}, "in time"),
        ({**UP, "method": "blend", "members": ["knn"]}, "'knn' cannot promise 'monotone'"),
        ({**UP, "method": "bagging", "learner": "tree"}, "'tree' cannot promise"),
        ({**UP, "method": "stack", "meta": "forest"}, "'forest' cannot promise"),
        ({**UP, "method": "stack", "meta": "gate"}, "gate cannot promise"),
        ({**UP, "method": "blend", "weights": "unconstrained"}, "weights cannot promise"),
        ({"costs": {"false_positive": 1, "false_negative": 9}}, "'costs' needs two classes"),
        ({"costs": {"false_positive": -1, "false_negative": 9}}, "false_positive"),
    ],
    ids=str,
)
def test_bad_input_is_refused_with_its_cause(fields, cause):
    steps = np.arange(30.0)
    columns = {"x": steps + 1, "signed": steps - 1, "gaps": [None, *steps[1:]], "y": steps / 2}
    table = read_table(pl.DataFrame(columns | {"kind": ["a", "b", "c"] * 10}))
    with pytest.raises((InputError, ValidationError), match=cause):
        check(table, Spec.model_validate({"target": "y", **fields}))


def test_a_member_relative_to_the_season_learns_large_counts(rng):
    weeks = np.datetime64("2021-01-04") + 7 * np.arange(120)
    shop, price = np.repeat(np.arange(6), 120), rng.uniform(0, 1, 720)
    columns = {"week": np.tile(weeks, 6), "shop": np.char.add("s", shop.astype(str))}
    columns |= {"price": price, "y": rng.poisson(2000 * (1 + shop) * np.exp(-price))}
    model = fit(columns, method="blend", metric="poisson_deviance")
    scores = {member.name: member.score for member in model.report.members}
    assert scores["ridge_by_season"] < 0.75 * scores["cycles_grown"]


def test_a_row_that_recurs_gets_the_known_interval_with_an_exposure(rng):
    row, x = np.repeat(np.arange(150), 4), rng.normal(size=(150, 2))
    years, rate = rng.uniform(1, 2, 150)[row], rng.uniform(50, 150, 150)[row]
    columns = {"a": x[row, 0], "b": x[row, 1], "years": years}
    columns["y"] = years * (rate + rng.normal(size=600))
    model = fit(columns, exposure="years", metric="rmse", validation={"kind": "kfold"}, **AUTO)
    assert [case.case for case in model.report.cases] == ["new", "known"]
    x = model.schema.encode(pl.DataFrame(columns)).x
    for features in (x, model.ensemble.scale.features(x)):
        assert (model.conformal.intervals.keys.positions(features) >= 0).all()
