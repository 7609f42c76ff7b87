import time

import numpy as np
import polars as pl
import pytest

from ensemble_core import Spec, read_table, train
from tests.ensemble_core.samples import QUICK, codes, fit, sample, trained

MEMORISERS = [
    {"method": "bagging", "n_members": 30},
    {"method": "stack", "members": ["tree", "knn"]},
]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_many_useless_members_do_not_flatter_a_free_blend(rng):
    frame = pl.DataFrame(rng.normal(size=(100, 40))).with_columns(y=rng.normal(size=100))
    members = [{"learner": "column", "columns": [name]} for name in frame.columns[:-1]]
    model = fit(frame, method="blend", members=members, weights="unconstrained")
    assert model.report.score > model.report.baseline
    [warning] = [each for each in model.report.warnings if each.code == "no_better_than_baseline"]
    assert "the model is worse" in warning.message


@pytest.mark.parametrize("spec", MEMORISERS)
def test_copied_rows_stay_together(rng, spec):
    once = pl.DataFrame(rng.normal(size=(300, 3))).with_columns(y=rng.choice(["no", "yes"], 300))
    model = fit(pl.concat([once] * 3), **spec)
    assert model.report.score < 0.6 and "copied_rows" in codes(model)


@pytest.mark.parametrize("spec", MEMORISERS)
def test_natural_repeats_are_split_plainly(rng, spec):
    cell = rng.integers(200, size=3000)
    y = rng.uniform(size=3000) < rng.uniform(0.1, 0.9, 200)[cell]
    model = fit({"a": cell % 20, "b": cell // 20, "y": y}, **spec)
    assert model.report.score > 0.65 and "copied_rows" not in codes(model)


@pytest.mark.parametrize("spec", MEMORISERS)
def test_groups_are_kept_whole_and_suggested(rng, spec):
    who = np.repeat(np.arange(150), 6)
    frame = {
        "patient_id": who,
        "trait": rng.normal(size=150)[who] + rng.normal(0, 1e-4, 900),
        "y": rng.choice(["no", "yes"], 150)[who],
    }
    assert fit(frame, **spec, validation={"group": "patient_id"}).report.score < 0.65
    assert fit(frame, **spec).report.score < 0.65
    assert "repeated_identifier" in codes(fit(frame, **spec, validation={"kind": "kfold"}))


@pytest.mark.parametrize("spec", MEMORISERS)
def test_time_is_scored_forward_and_suggested(rng, spec):
    days = np.datetime64("2024-01-01") + np.arange(500)
    frame = {"day": days, "y": rng.normal(size=500).cumsum()}
    shuffled = fit(frame, **spec, validation={"kind": "kfold"})
    assert "changes_over_time" in codes(shuffled)
    assert fit(frame, **spec, validation={"time": "day"}).report.score > 2 * shuffled.report.score


@pytest.mark.parametrize("learner", ["tree", "boosting"])
def test_a_category_with_many_values_leaks_nothing(rng, learner):
    frame = {"code": [f"c{i}" for i in rng.integers(400, size=1200)], "y": rng.random(1200) < 0.5}
    assert fit(frame, method="bagging", learner=learner, n_members=10).report.score < 0.56


def test_a_tuned_threshold_lifts_f1_and_holds_on_new_rows(rng):
    x = rng.normal(size=8000)
    frame = pl.DataFrame({"x": x, "y": rng.uniform(size=8000) < 1 / (1 + np.exp(3.5 - 1.2 * x))})
    model = fit(frame[:4000], method="select", members=["linear"], metric="f1")
    assert model.report.threshold < 0.3
    assert model.evaluate(frame[4000:]).score == pytest.approx(model.report.score, abs=0.06)
    assert "class_never_predicted" not in codes(model)
    untuned = fit(frame[:4000], method="select", members=["linear"]).report
    [advice] = [each.message for each in untuned.warnings if each.code == "class_never_predicted"]
    assert f"{model.report.threshold:.2g} gives the best f1" in advice


def test_the_spread_is_the_members_distance_from_the_ensemble():
    result = trained(sample("regression"), method="bagging", n_members=20)
    held_out = result.held_out().drop_nulls("ensemble")
    members, ensemble = held_out.select("^tree_.*$").to_numpy(), held_out["ensemble"].to_numpy()
    parts = result.model.report.spread
    assert parts.spread == pytest.approx(np.nanmean((members.T - ensemble) ** 2, axis=0).mean())
    assert parts.ensemble_error == pytest.approx(result.model.report.score**2)


def test_bias_variance_and_noise_match_a_simulation(rng):
    """A line through a parabola: the bias is known, and the variance is p * sigma^2 / n."""
    x = rng.uniform(-1, 1, (2000, 20))
    truth = x.sum(1) + 3 * x[:, 0] ** 2
    frame = pl.DataFrame(x).with_columns(f=truth, y=truth + rng.normal(0, 2, 2000))
    model = fit(frame, method="select", members=["linear"], bias_variance=True, truth="f")
    parts = {each.name: each for each in model.report.bias_variance}["linear"]
    assert parts.bias2 == pytest.approx(9 * 4 / 45, rel=0.25)
    assert parts.variance == pytest.approx(21 * (4 + 0.8) / 1600, rel=0.3)
    assert parts.noise == pytest.approx(4, rel=0.2)


def test_the_selection_bound_is_shown_on_a_holdout():
    model = fit(
        sample("binary", 500), method="select", members=QUICK, validation={"kind": "holdout"}
    )
    assert model.report.selection_bound == pytest.approx(np.sqrt(np.log(2 * 3 / 0.05) / 200))


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_clean_table_gets_no_warning_and_a_give_away_does(task):
    frame = sample(task, 600)
    assert codes(fit(frame, method="blend", members=QUICK)) == set()
    leaky = fit(frame.with_columns(later=pl.col("y")), method="blend", members=QUICK)
    assert [(n.code, n.column) for n in leaky.report.warnings] == [("target_leak", "later")]


def test_a_count_of_claims_gives_their_cost_away_and_a_risk_factor_does_not(rng):
    risk = rng.random(2000)
    claims = rng.poisson(0.5 * risk)
    frame = pl.DataFrame({"risk": risk, "claims": claims, "y": rng.gamma(claims / 2, 1000)})
    warnings = fit(frame, method="blend", members=QUICK).report.warnings
    assert [n.column for n in warnings if n.code == "target_leak"] == ["claims"]


def test_a_chance_match_with_a_training_row_gets_no_warning():
    frame = sample("regression", 1200)
    model = fit(frame[:600], method="blend", members=QUICK)
    assert model.evaluate(frame[599:]).warnings == []
    assert [n.code for n in model.evaluate(frame[590:]).warnings] == ["rows_seen_in_training"]


@pytest.mark.parametrize("method", ["auto", "bagging", "blend", "stack"])
def test_a_job_that_is_out_of_time_still_gives_a_model_and_says_so(method):
    spec = Spec(target="y", method=method, time_limit=1)
    model = train(read_table(sample("binary")), spec, started=time.time() - 5).model
    assert model.report.cut_short and len(model.predict(sample("binary"))) == 300


def test_a_padded_name_does_not_make_the_target_a_feature():
    table = read_table(b"a,b ,y \n" + b"".join(b"%d,%d,%d.5\n" % (i, -i, i) for i in range(30)))
    report = train(table, Spec(target="y ", ignore=["b "], method="bagging")).model.report
    assert [feature.name for feature in report.features] == ["a"]


def test_many_copies_and_blank_rows_do_not_hide_the_copies(rng):
    once = pl.DataFrame(rng.normal(size=(100, 3))).with_columns(y=rng.random(100) < 0.5)
    blank = pl.DataFrame(np.zeros((600, 3))).with_columns(y=rng.random(600) < 0.5)
    for frame in (pl.concat([once] * 25), pl.concat([once] * 4 + [blank])):
        assert fit(frame, method="bagging", n_members=30).report.score < 0.62


def test_a_lone_member_scores_as_its_ensemble_does_under_a_tuned_threshold():
    report = fit(sample("binary"), method="select", members=["linear"], metric="f1").report
    assert report.members[0].score == report.score
