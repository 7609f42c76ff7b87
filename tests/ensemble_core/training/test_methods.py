"""Each method against an answer worked out elsewhere."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize, nnls
from scipy.special import softmax
from sklearn.ensemble import BaggingRegressor, StackingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ensemble_core.combiners.blends import calibrated
from ensemble_core.combiners.fitted import Blend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.model.answer import Options
from tests.ensemble_core.samples import QUICK, SCHEMES, codes, fit, sample, trained, weights

LINES = [{"learner": "linear", "features": [name], "name": name} for name in "abc"]
COLUMNS = [{"learner": "column", "columns": [name], "name": name} for name in "abc"]
PEER_LINES = [
    (
        str(i),
        make_pipeline(
            FunctionTransformer(np.take, kw_args={"indices": [i], "axis": 1}), LinearRegression()
        ),
    )
    for i in range(3)
]


@pytest.fixture
def guesses():
    """Three noisy guesses at a target, the last of them reliably wrong."""
    rng = np.random.default_rng(0)
    y, shared, *own = rng.normal(size=(5, 400))
    x = np.c_[y + shared + own[0] / 3, y + own[1], y + 3 * shared + own[2] / 3]
    frame = pl.DataFrame(x, schema=list("abc")).with_columns(y=y, fold=np.arange(400) % 4)
    return frame, x, y


def test_held_out_predictions_are_cross_val_predict(guesses):
    frame, x, y = guesses
    result = trained(frame, method="select", members=["linear"], validation={"fold": "fold"})
    expected = cross_val_predict(LinearRegression(), x, y, cv=PredefinedSplit(frame["fold"]))
    assert result.held_out()["linear"].to_numpy() == pytest.approx(expected)
    assert result.model.report.score == pytest.approx(root_mean_squared_error(y, expected))


def test_leave_one_out_in_closed_form_and_by_fits(guesses):
    frame, x, y = (each[:40] for each in guesses)
    expected = cross_val_predict(LinearRegression(), x, y, cv=LeaveOneOut())
    for refit in (True, False):
        spec = {"members": ["linear"], "validation": {"kind": "loo"}, "refit": refit}
        held_out = trained(frame, method="select", ignore=["fold"], **spec).held_out()
        assert held_out["ensemble"].to_numpy() == pytest.approx(expected)


def test_a_uniform_blend_is_a_voting_regressor(guesses):
    frame, x, y = guesses
    model = fit(frame, method="blend", members=LINES, weights="uniform")
    assert model.predict(frame) == pytest.approx(VotingRegressor(PEER_LINES).fit(x, y).predict(x))


def test_a_stack_is_a_stacking_regressor(guesses):
    frame, x, y = guesses
    model = fit(frame, method="stack", members=LINES, meta="linear", validation={"fold": "fold"})
    peer = StackingRegressor(PEER_LINES, LinearRegression(), cv=PredefinedSplit(frame["fold"]))
    assert model.predict(frame) == pytest.approx(peer.fit(x, y).predict(x))
    assert set(weights(model).values()) == {None}


def test_bagging_is_a_bagging_regressor_on_the_same_samples(guesses):
    frame, x, y = guesses
    peer = BaggingRegressor(LinearRegression(), 40, oob_score=True, random_state=0).fit(x, y)
    samples = [rows.tolist() for rows in peer.estimators_samples_]
    result = trained(frame, method="bagging", learner="linear", samples=samples, ignore=["fold"])
    assert result.model.predict(frame) == pytest.approx(peer.predict(x))
    assert result.held_out()["ensemble"].to_numpy() == pytest.approx(peer.oob_prediction_)
    assert "stable_learner" in codes(result.model)


def test_without_a_refit_the_fold_models_are_averaged(guesses):
    frame, x, y = guesses
    model = fit(
        frame, method="select", members=["linear"], refit=False, validation={"fold": "fold"}
    )
    folds = PredefinedSplit(frame["fold"]).split()
    expected = [LinearRegression().fit(x[rows], y[rows]).predict(x) for rows, _ in folds]
    assert model.predict(frame) == pytest.approx(np.mean(expected, axis=0))


def on_the_simplex(loss):
    total = {"type": "eq", "fun": lambda a: a.sum() - 1}
    return minimize(loss, np.ones(3) / 3, bounds=[(0, 1)] * 3, constraints=total, tol=1e-12).x


@pytest.mark.parametrize("rule", ["convex", "nonnegative", "unconstrained", "greedy"])
def test_linear_weights_match_scipy(guesses, rule):
    frame, x, y = guesses
    convex = on_the_simplex(lambda a: np.mean((x @ a - y) ** 2))
    expected = {"nonnegative": nnls(x, y)[0], "unconstrained": np.linalg.lstsq(x, y)[0]}
    ours = list(weights(fit(frame, method="blend", members=COLUMNS, weights=rule)).values())
    assert ours == pytest.approx(expected.get(rule, convex), abs=0.02 if rule == "greedy" else 1e-5)


@pytest.mark.parametrize("labels", [("no", "yes"), ("stays", "leaves")])
def test_convex_weights_minimise_log_loss_whichever_class_the_columns_are_for(guesses, labels):
    _, x, y = guesses
    chances = 1 / (1 + np.exp(-x))
    frame = pl.DataFrame(chances, schema=list("abc")).with_columns(y=np.where(y > 0, *labels[::-1]))
    ours = list(weights(fit(frame, method="blend", members=COLUMNS)).values())
    assert ours == pytest.approx(on_the_simplex(lambda a: log_loss(y > 0, chances @ a)), abs=2e-3)


def test_a_hard_vote_counts_votes_and_a_tie_goes_to_the_first_class(guesses):
    _, x, y = guesses
    frame = pl.DataFrame(1 / (1 + np.exp(-x)), schema=list("abc")).with_columns(y=y > 0)
    model = fit(frame, method="blend", members=COLUMNS[:2], weights="uniform", vote="hard")
    rows = [{"a": 0.99, "b": 0.4}, {"a": 0.6, "b": 0.6}]
    assert model.predict_proba(rows).tolist() == [[0.5, 0.5], [0, 1]]
    assert model.predict(rows).tolist() == [False, True]


def test_a_gate_finds_where_each_member_is_good():
    rng = np.random.default_rng(0)
    side, (y, *noise) = rng.integers(2, size=1500), rng.normal(size=(3, 1500))
    frame = {"a": y + noise[0] * side, "b": y + noise[1] * (1 - side), "side": side, "y": y}
    blend = fit(frame, method="blend", members=COLUMNS[:2])
    gate = fit(frame, method="stack", members=COLUMNS[:2], meta="gate")
    assert gate.report.score < 0.5 * blend.report.score


def test_row_weights_decide_between_contradictions():
    frame = {"x": [0.0, 1.0] * 100, "y": [10.5] * 100 + [20.5] * 100, "w": [9] * 100 + [1] * 100}
    model = fit(frame, method="blend", members=QUICK, weight="w")
    assert model.predict([{"x": 0}]) == pytest.approx([11.5], abs=0.2)


METHODS = [
    {"method": "bagging", "n_members": 6},
    {"method": "select", "members": QUICK},
    {
        "method": "blend",
        "members": [*QUICK, {"learner": "bagging", "n_members": 3}],
        "refit": False,
    },
    {"method": "stack", "members": QUICK},
]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("spec", METHODS, ids=lambda spec: spec["method"])
def test_every_method_learns_under_every_validation(task, spec):
    frame = sample(task).with_columns(g=np.arange(300) % 8, t=np.arange(300) // 3)
    for validation in SCHEMES:
        metric = "mae" if task == "regression" else "accuracy"
        model = fit(frame, **spec, validation=validation, metric=metric)
        report = model.report
        assert (report.score > report.baseline) == report.higher_is_better, validation
        assert report.importance[0].column == "a"
        answer = model.answer(model.schema.encode_rows(frame[:3].to_dicts()), Options(members=True))
        assert {len(each) for each in answer.members.values()} == {3}


@pytest.mark.parametrize("spec", METHODS, ids=lambda spec: spec["method"])
def test_a_class_with_one_row_shifts_no_column(spec):
    frame = {"x": np.arange(81) / 3, "y": ["blue"] * 40 + ["cyan"] * 40 + ["amber"]}
    model = fit(frame, **spec)
    assert model.predict([{"x": 2}, {"x": 18}]).tolist() == ["blue", "cyan"]
    assert model.predict_proba([{"x": 2}]).sum() == pytest.approx(1)
    assert "rare_class" in codes(model)


@pytest.mark.parametrize("spec", METHODS, ids=lambda spec: spec["method"])
@pytest.mark.parametrize("y", [[1.5, 2.5], ["a", "b"], ["a", "b", "a"], [0.5, 1.5, 4.5, 2.5]])
def test_the_smallest_tables_train(spec, y):
    model = fit({"x": np.arange(len(y)) + 0.5, "y": y}, **spec)
    assert len(model.predict([{"x": 1}])) == 1


@pytest.mark.parametrize("spec", [*METHODS, {"method": "blend"}], ids=lambda spec: spec["method"])
def test_the_seed_alone_decides_the_model(spec):
    frame = sample("regression")
    one, two = (fit(frame, threads=threads, **spec).predict(frame) for threads in (1, 3))
    assert (one == two).all()
    assert spec["method"] == "select" or (one != fit(frame, seed=1, **spec).predict(frame)).any()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_columns_of_predictions_fill_each_others_gaps(task):
    chance = np.linspace(0.05, 0.95, 100)
    y = chance if task == "regression" else chance > 0.5
    members = [{"learner": "column", "columns": [name]} for name in "abc"]
    frame = {"a": chance, "b": chance**2, "c": chance**0.5, "y": y}
    model = fit(frame, task=task, method="blend", weights="uniform", members=members)
    rows = [{"a": 0.9, "b": 0.7, "c": None}, {"a": None, "b": None, "c": None}]
    assert model.outputs(model.schema.encode_rows(rows).x)[:, -1] == pytest.approx([0.8, 0.5])
    assert list(weights(model)) == ["column", "column_2", "column_3"]


def test_the_columns_that_matter_are_found_among_very_many():
    x = np.random.default_rng(0).normal(size=(300, 600))
    frame = pl.DataFrame(x).with_columns(y=3 * x[:, 411] + 2 * x[:, 7])
    report = fit(frame, method="bagging", n_members=5).report
    assert [each.column for each in report.importance[:2]] == ["column_411", "column_7"]


def test_calibration_undoes_overconfidence_among_many_classes():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 30))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(1).astype(float)
    data = TrainingSet(logits, y, np.ones(len(y)), np.arange(len(y)), (), 30)
    panel = HeldOutMatrix(data, np.arange(len(y)), [softmax(2 * logits, axis=1)])
    assert calibrated(Blend((0,), (1.0,)), panel).power == pytest.approx(0.5, abs=0.03)
