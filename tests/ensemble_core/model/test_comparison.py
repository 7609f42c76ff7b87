import numpy as np
import polars as pl
import pytest

from ensemble_core import InputError, Spec, read_table, train
from ensemble_core.model.comparison import compare


def fit(frame, target="y", **fields):
    spec = Spec(target=target, method="blend", members=["linear"], **fields)
    return train(read_table(frame), spec, threads=1).model


def table(rows, seed):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": 3 * a + b / 3 + noise})


def test_only_rows_that_neither_trained_on_are_scored_and_the_interval_is_paired():
    first, second, fresh = table(300, 0), table(400, 1), table(2000, 2)
    weak, strong = fit(first, ignore=["b"]), fit(second)
    found = compare(
        strong, weak, pl.concat([first, fresh, second]).sample(fraction=1, shuffle=True)
    )
    alone, other = strong.evaluate(fresh), weak.evaluate(fresh)
    assert (found.rows, found.verdict) == (2000, "better")
    assert (found.score, found.against_score) == pytest.approx((alone.score, other.score))
    assert found.difference == pytest.approx(alone.score - other.score)
    assert np.ptp(found.difference_interval) < 0.7 * np.ptp(alone.score_interval)
    assert compare(weak, strong, fresh).verdict == "worse"
    assert compare(weak, weak, fresh).verdict == "unclear"
    with pytest.raises(InputError, match="trained on 300 rows"):
        compare(strong, weak, first)
    with pytest.raises(InputError, match="different targets"):
        compare(strong, fit(first, "a"), fresh)


def test_fresh_rows_that_match_training_rows_by_nature_are_kept():
    def few_kinds(rows, seed):
        return table(rows, seed).select(pl.col("a").round(), pl.col("b") > 0, pl.col("y") > 0)

    old, fresh = few_kinds(600, 0), few_kinds(500, 1)
    model = fit(old)
    assert compare(model, model, fresh).rows == 500
    assert compare(model, model, pl.concat([old[200:], fresh])).rows == pytest.approx(500, abs=3)


def test_both_are_scored_by_this_models_metric_and_classes():
    def graded(rows, seed, cuts):
        frame = table(rows, seed)
        return frame.with_columns(y=np.array(["b", "c", "a"])[np.digitize(frame["y"], cuts)])

    two, three = fit(graded(300, 0, [0])), fit(graded(300, 1, [0, 4]), metric="accuracy")
    fresh = graded(500, 2, [0])
    found = compare(three, two, fresh)
    assert found.metric == "accuracy"
    assert found.against_score == pytest.approx(two.evaluate(fresh).metrics["accuracy"])
    assert compare(two, three, fresh).metric == "roc_auc"


def test_a_score_that_is_undefined_is_explained():
    model = fit(table(300, 0).with_columns(pl.col("y") > 0))
    found = compare(model, model, table(50, 1).with_columns(y=True))
    assert (found.difference, found.verdict) == (None, "unclear")
    assert "not_scored" in [each.code for each in found.warnings]
