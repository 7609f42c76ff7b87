from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1

from ensemble_core import Spec, read_table, train
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.auto.second_layer import _is_clearly_better
from ensemble_core.validation.splits import Splitter
from tests.ensemble_core.learners.sets import training_set
from tests.ensemble_core.samples import SCHEMES, codes, fit, sample

AMPLE = {"time_limit": 600, "threads": 2}


def offer(monkeypatch, *learners):
    offered = [Candidate(each, gain=1.0, cost=0.01) for each in learners]
    monkeypatch.setattr("ensemble_core.training.auto.method.candidates", lambda run: offered)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_it_streams_scores_and_gives_calibrated_chances(task):
    steps = []
    model = train(read_table(sample(task, 1200)), Spec(target="y"), on_progress=steps.append).model
    latest = {step.member.name: step.member.score for step in steps if step.member}
    assert latest == {member.name: member.score for member in model.report.members}
    assert [s.fraction for s in steps] == sorted(s.fraction for s in steps)
    given, observed = np.array(model.evaluate(sample(task, 5000, seed=1)).curves.calibration).T
    assert abs(given - observed).mean() < 0.04


@pytest.fixture(scope="module")
def smooth():
    x, y = make_friedman1(2300, 6, noise=1, random_state=0)
    return [
        {**dict(zip("abcdef", x[part].T, strict=True)), "y": y[part]} for part in np.s_[:300, 300:]
    ]


def test_it_beats_the_default_blend_stops_early_and_repeats_itself(smooth):
    training, fresh = smooth[0], pl.DataFrame(smooth[1])
    auto, again = (fit(training, **AMPLE) for _ in range(2))
    assert auto.evaluate(fresh).score < 0.97 * fit(training, method="blend").evaluate(fresh).score
    assert not auto.report.cut_short
    assert (auto.predict(fresh) == again.predict(fresh)).all()


def test_on_a_large_table_every_served_fit_has_seen_every_row(monkeypatch):
    only = Ridge(name="ridge", alpha=1)
    offer(monkeypatch, only)
    training, fresh = sample("regression", 3000), sample("regression", seed=1)
    on_all_rows = fit(training, method="select", members=[only], refit=True)
    assert fit(training, **AMPLE).predict(fresh) == pytest.approx(on_all_rows.predict(fresh))


@pytest.mark.parametrize(("time", "expected"), [(None, True), (np.arange(600.0), False)])
def test_a_second_layer_must_gain_in_more_than_one_period(time, expected):
    rows, errors = np.arange(600), np.ones((600, 1))
    data = training_set(rows, np.zeros(600))
    run = SimpleNamespace(
        splitter=Splitter("kfold", 5, 0.2, 0, units=rows, strata=None, time=time),
        scorer=SimpleNamespace(error=lambda y, predicted, weight: np.mean(predicted**2)),
    )
    blend, layer = (CrossFit(None, [], rows, e) for e in (errors, errors * (rows >= 100)[:, None]))
    assert _is_clearly_better(run, HeldOutMatrix(data, rows, [errors]), blend, layer) == expected


def crossed(rows, seed=0):
    a, b, noise = np.random.default_rng(seed).normal(size=(3, rows))
    return pl.DataFrame({"a": a, "b": b, "y": a + b + np.sign(a * b) + noise / 4})


def test_a_small_regression_is_corrected(monkeypatch):
    # Neither member can see that the two columns interact.
    members = [Ridge(name="ridge"), Boosting(name="stumps", leaves=2, rounds=100)]
    offer(monkeypatch, *members)
    model, blend = fit(crossed(600), **AMPLE), fit(crossed(600), method="blend", members=members)
    assert "corrected" in model.report.combiner
    assert model.evaluate(crossed(2000, 1)).score < 0.9 * blend.evaluate(crossed(2000, 1)).score


def test_without_lightgbm_the_correction_is_left_out(monkeypatch):
    offer(monkeypatch, *(Ridge(name=column, features=[column]) for column in "ab"))
    monkeypatch.setattr("ensemble_core.training.missing_library.why_unusable", lambda: "No OpenMP.")
    model = fit(crossed(600), **AMPLE)
    assert "boosting_left_out" in codes(model) and "corrected" not in model.report.combiner


def test_a_latency_budget_that_nothing_meets_gives_the_quickest_member_and_its_cost(smooth):
    report = fit(smooth[0], max_latency_ms=1e-6, **AMPLE).report
    assert sum(bool(member.weight) for member in report.members) == 1
    assert report.latency.unlimited_score <= report.score
    assert "latency_over_budget" in {notice.code for notice in report.warnings}


@pytest.mark.parametrize("validation", SCHEMES, ids=str)
def test_it_works_under_every_validation(validation):
    frame = sample("binary", 200).with_columns(g=np.arange(200) % 8, t=np.arange(200) // 3)
    model = fit(frame, validation=validation, metric="f1", time_limit=2, threads=2)
    assert model.evaluate(frame).score > model.report.baseline


@pytest.mark.parametrize("y", [[1.5, 2.5], ["a", "b"], ["a", "b", "c", "a"], [0.5, 0.5, 0.5, 2.5]])
def test_the_smallest_tables_train(y):
    model = fit({"x": np.arange(len(y)) + 0.5, "y": y}, time_limit=3)
    assert np.isfinite(model.outputs(np.array([[1.0], [np.nan]]))).all()


def test_auto_stops_before_held_out_predictions_fill_the_memory(monkeypatch):
    monkeypatch.setattr("ensemble_core.training.auto.search.MOST_HELD_OUT_CELLS", 2 * 300 * 3)
    model = train(read_table(sample("multiclass", 300)), Spec(target="y"), threads=1).model
    assert len(model.report.members) == 2
