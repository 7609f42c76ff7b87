"""Scoring a model on new rows, by group and by segment."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from ensemble_core import InputError
from tests.ensemble_core.samples import fit, sample

LINE = {"method": "select", "members": ["linear"]}


def grouped(seed):
    rng = np.random.default_rng(seed)
    group, x = np.repeat(np.arange(30), 40), rng.normal(size=1200)
    return pl.DataFrame({"g": 100 * seed + group, "x": x, "y": x + rng.normal(0, 3, 30)[group]})


def test_the_interval_counts_each_group_once():
    model = fit(grouped(0), validation={"group": "g"}, ignore=["g"], **LINE)
    report = json.loads(model.report_json)
    del report["structure"]
    for each in (model, replace(model, report_json=json.dumps(report))):
        intervals = [each.evaluate(grouped(s).rename({"g": "G"})).score_interval for s in range(20)]
        assert sum(low < 3 < high for low, high in intervals) >= 16
    assert "groups_unknown" in [w.code for w in model.evaluate(grouped(1).drop("g")).warnings]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_segment_scores_as_its_rows_do_alone(task):
    weight = pl.Series("w", [1, 2, 5] * 100)
    model = fit(sample(task).with_columns(weight), weight="w", **LINE)
    fresh = sample(task, seed=1).with_columns(weight, shop=pl.Series([10, None, 9, 9] * 75))
    segments = model.evaluate(fresh.write_csv().encode(), by="shop").segments
    assert [(each.value, each.rows) for each in segments] == [(9, 150), (10, 75), (None, 75)]
    for each in segments:
        alone = fresh.filter(pl.col("shop").eq_missing(each.value))
        assert each.score == pytest.approx(model.evaluate(alone).score)
    assert sum(each.rows for each in model.evaluate(fresh, by="y").segments) == 300
    assert [each.value for each in model.evaluate(fresh, by="kind").segments] == ["p", "q", "r"]
    with pytest.raises(InputError, match="'shops'"):
        model.evaluate(fresh, by="shops")
