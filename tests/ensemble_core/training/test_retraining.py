"""The next version reads and answers as its clients expect, however its table is spelled."""

import numpy as np
import pytest

from ensemble_core import Spec, read_cells, train
from ensemble_core.training import next_spec, next_table
from tests.ensemble_core.tables.helpers import csv_of, read

X = [i / 8 for i in range(60)]
QUICK = {"method": "select", "members": ["linear"]}


def first(content, **options):
    return train(read(content, **options), Spec(target="y", **QUICK), threads=1).model


def retrained(model, content):
    table = next_table(model, read_cells(content.encode(), known=model.known))
    return train(table, next_spec(model, table), threads=1).model


def features(model, **row):
    return model.schema.encode([row]).x[0].tolist()


def test_a_table_like_the_first_is_read_as_at_upload():
    content = csv_of(
        x=X,
        count=range(60),
        day=[f"{1 + i % 28}/02/2024" for i in range(60)],
        open=[True, False] * 30,
        town=["Rome", "Oslo", "Bern"] * 20,
        mass=[f"{x} kg" for x in X],
        y=["yes"] * 25 + ["no"] * 35,
    )
    assert next_table(first(content), read_cells(content.encode())).equals(read(content))


@pytest.mark.parametrize("later", [[f"5,{707 + i}" for i in range(60)], np.arange(60) / 100 + 5])
def test_the_decimal_mark_is_kept(later):
    model = first(csv_of(x=[str(x).replace(".", ",") for x in X], y=X))
    second = retrained(model, csv_of(x=later, y=X))
    assert features(second, x="5,707") == [5.707]
    assert 5 <= second.typical[:, 0].min() < 6


def test_the_day_order_is_kept():
    model = first(csv_of(day=[f"{1 + i % 28}/03/2024" for i in range(60)], x=X, y=X))
    second = retrained(model, csv_of(day=np.datetime64("2024-04-01") + np.arange(60), x=X, y=X))
    assert features(second, day="01/02/2024", x=1) == features(second, day="2024-02-01", x=1)


@pytest.mark.parametrize(
    ("usual", "flat"),
    [([0, 1], 0), (["a", "b"], "a"), ([0, 1], ""), (["a", "b"], ""), ([True, False], "")],
)
def test_a_column_that_is_constant_for_a_while_stays_an_input(usual, flat):
    varied = csv_of(x=X, holiday=usual * 30, y=X)
    second = retrained(first(varied), csv_of(x=X, holiday=[flat] * 60, y=X))
    for model in (second, retrained(second, varied)):
        assert [each.name for each in model.schema.inputs] == ["x", "holiday"]
    assert features(model, x=1, holiday=usual[0]) != features(model, x=1, holiday=usual[1])


def test_a_column_that_was_constant_at_first_is_used_once_it_varies():
    model = first(csv_of(id=range(60), x=X, holiday=[0] * 60, y=X))
    later = csv_of(id=np.arange(60) ** 3 % 997, x=X, holiday=[0, 1] * 30, y=X)
    assert [each.name for each in retrained(model, later).schema.inputs] == ["x", "holiday"]


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (["no", "yes"], ["No", "YES"]),
        (["no", "yes"], [0, 1]),
        (["no", "yes"], [False, True]),
        ([0, 1], ["no", "yes"]),
        ([0, 1], [0.0, 1.0]),
        ([False, True], [0, 1]),
    ],
)
def test_labels_keep_their_spelling(before, now):
    model = first(csv_of(x=X, y=[before[x > 4] for x in X]))
    second = retrained(model, csv_of(X=X, Y=[now[x > 4] for x in X]))
    assert repr(second.predict([{"x": 0}, {"x": 7}]).tolist()) == repr(before)


def test_a_series_column_that_was_ignored_stays_ignored():
    days = np.datetime64("2024-01-01") + np.arange(60) // 2
    content = csv_of(day=days, shop=["a", "b"] * 30, x=X, y=X)
    spec = Spec(target="y", ignore=["shop"], validation={"time": "day", "group": "shop"}, **QUICK)
    second = retrained(train(read(content), spec, threads=1).model, content)
    assert [each.name for each in second.report.features] == ["day", "x"]


def test_only_a_column_that_the_user_listed_is_said_to_be_ignored():
    table = read(csv_of(x=X, note=X[::-1], y=X))
    model = train(table, Spec(target="y", ignore=["note"], **QUICK), threads=1).model
    later = csv_of(x=X, note=X[::-1], new=[1, 5, 2] * 20, y=X)
    for _ in range(2):
        model = retrained(model, later)
        assert {each.column: each.reason for each in model.report.dropped} == {
            "note": "It is listed in 'ignore'.",
            "new": "The previous version did not use it.",
        }
