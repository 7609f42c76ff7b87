from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ensemble_core import Spec, read_table, train
from ensemble_core.drift.description import describe
from ensemble_core.model.served_rows import distributions_of, plain_rows
from ensemble_core.tables import read_cells

LINEAR = {"method": "blend", "members": ["linear"]}


def fit(frame, target="y", **fields):
    return train(read_table(frame), Spec(target=target, **LINEAR | fields), threads=1).model


def drift(model, frame):
    distributions, x = distributions_of(model), model.schema.encode(frame).x
    counts = distributions.count(x, model.outputs(x))
    return describe(distributions, counts, model.schema.inputs, model.target.classes)


def flagged(model, frame):
    columns, predictions = drift(model, frame)
    return [each.column for each in columns if each.drifted] + ["y"] * predictions.drifted


def shoppers(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame(
        {
            "age": rng.normal(40, 10, rows),
            "refund": rng.exponential(20, rows) * (rng.random(rows) < 0.1),
            "plan": rng.choice(["basic", "plus", "max"], rows, p=[0.6, 0.3, 0.1]),
            "town": [f"t{n}" for n in rng.integers(1500, size=rows)],
            "member": rng.random(rows) < 0.3,
            "joined": np.datetime64("2024-01-01") + 400 * seed + rng.integers(365, size=rows),
        }
    )
    return frame.with_columns(y=pl.col("age") + rng.normal(0, 5, rows))


@pytest.fixture(scope="module")
def model():
    return fit(shoppers(2000, 0), validation={"kind": "kfold"}, members=["forest"])


@pytest.mark.parametrize("rows", [1, 25, 200, 20_000])
def test_unshifted_rows_raise_no_flag(model, rows):
    assert [flagged(model, shoppers(rows, seed)) for seed in range(1, 6)] == [[]] * 5


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"age": pl.col("age") + 1}, []),
        ({"age": pl.col("age") + 6}, ["age", "y"]),
        ({"refund": pl.col("refund") * 100}, ["refund"]),
        ({"plan": pl.col("plan").replace("plus", "gold")}, ["plan"]),
        ({"town": pl.lit("x") + pl.col("town")}, ["town"]),
        ({"member": pl.when(pl.col("age") < 45).then("member")}, ["member"]),
        ({"joined": pl.date(1970, 1, 1)}, ["joined"]),
    ],
)
def test_a_flag_needs_a_large_shift(model, change, names):
    found = flagged(model, shoppers(20_000, 1).with_columns(**change))
    assert [name for name in found if name != "y" or "age" in change] == names


def test_each_bin_has_a_name_and_shares_add_up(model):
    columns, predictions = drift(model, shoppers(300, 1))
    for each in (*columns, predictions):
        assert len(each.bins) == len(each.training) == len(each.recent)
        assert (sum(each.training), sum(each.recent)) == pytest.approx((1, 1))
    assert columns[2].bins == ["basic", "plus", "max", "missing or new"]
    assert predictions.recent_mean == pytest.approx(
        model.outputs(model.schema.encode(shoppers(300, 1)).x).mean()
    )


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("signal", [0, 1])
def test_a_few_distinct_predictions_are_not_drift(classes, signal):
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        size = rng.integers(3, size=rows)
        y = signal * size + rng.normal(size=rows)
        cuts = np.linspace(0, 2, classes + 1)[1:-1]
        return pl.DataFrame({"size": size, "y": np.digitize(y, cuts).astype(str) if classes else y})

    fitted = fit(table(600, 0), task="classification" if classes else "regression")
    assert flagged(fitted, table(5000, 1)) == []
    assert ("y" in flagged(fitted, table(5000, 1).with_columns(size=2))) == bool(signal)


def sales(days, stores):
    rng = np.random.default_rng(days[0])
    day, store = np.repeat(days, len(stores)), np.tile(stores, len(days))
    price = rng.normal(10, 1, len(day))
    frame = pl.DataFrame({"date": np.datetime64("2023-01-01") + day, "price": price})
    return frame.with_columns(
        store=pl.Series([f"s{n}" for n in store]),
        area=50.0 + store * 37 % 100,
        year=pl.col("date").dt.year(),
        month=pl.col("date").dt.strftime("%B"),
        heat=15 + 10 * np.sin(day / 58) + rng.normal(size=len(day)),
        y=store % 5 + day / 20 + 10 * np.sin(day / 58) - price + rng.normal(size=len(day)),
    )


def test_later_times_and_new_series_are_not_drift():
    fitted = fit(sales(range(0, 728, 7), range(20)), validation={"time": "date", "group": "store"})
    assert flagged(fitted, sales(range(735, 790, 7), range(20))) == []
    later = sales(range(735, 790, 7), range(15, 45))
    assert flagged(fitted, later) == []
    for name in ("price", "heat"):
        assert name in flagged(fitted, later.with_columns(pl.col(name) * 100))


def test_probabilities_with_a_season_still_show_a_gross_shift():
    def loans(days):
        rng = np.random.default_rng(days[0])
        day = np.repeat(days, 10)
        heat, debt = np.sin(day / 58), rng.gamma(4, 0.25, len(day))
        y = 0.7 * heat + debt - 2.5 + rng.logistic(size=len(day)) > 0
        date = np.datetime64("2023-01-01") + day
        return pl.DataFrame({"date": date, "heat": heat, "debt": debt, "y": y})

    fitted = fit(loans(range(730)), validation={"time": "date"})
    for start in range(730, 1090, 30):
        assert flagged(fitted, loans(range(start, start + 30))) == []
    assert flagged(fitted, loans(range(730, 760)).with_columns(pl.col("debt") * 100)) == [
        "debt",
        "y",
    ]


@pytest.mark.parametrize("fields", [{"exposure": "years"}, {"metric": "rmsle"}])
def test_predictions_are_compared_in_the_targets_units(fields):
    def policies(seed):
        rng = np.random.default_rng(seed)
        years, risk = rng.uniform(0.1, 1, 1000), rng.normal(size=1000)
        claims = rng.poisson(20 * years * np.exp(risk / 2))
        return pl.DataFrame({"years": years, "risk": risk, "y": claims})

    fitted = fit(policies(0), **fields)
    assert flagged(fitted, policies(1)) == []
    assert flagged(fitted, policies(1).with_columns(pl.col("risk") + 1)) == ["risk", "y"]


def test_a_model_without_distributions_still_shows_a_gross_shift(model):
    earlier, fresh = replace(model, distributions=None), shoppers(2000, 1)
    assert flagged(earlier, fresh) == []
    assert flagged(earlier, fresh.with_columns(pl.col("age") * 100)) == ["age"]


def test_plain_rows_give_the_same_features(model):
    frame = shoppers(200, 1).with_columns(age=pl.when(pl.col("member")).then("age"))
    cells = read_cells(frame.write_csv(separator=";", decimal_comma=True).encode())
    x = model.schema.encode_cells(cells).x
    rows = plain_rows(model, x, lambda name: cells.columns[name].to_list())
    np.testing.assert_array_equal(model.schema.encode_rows(rows).x, x)
    assert [row["town"] for row in rows] == frame["town"].to_list() and "y" not in rows[0]
