"""Explanations, reasons and effects, beside values that are known or computed independently."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence

from ensemble_core import InputError
from tests.ensemble_core.model.test_model import ask
from tests.ensemble_core.samples import QUICK, fit, sample

METHODS = [
    {"method": "blend", "members": [*QUICK, "mlp", "kernel"], "weights": "uniform"},
    {"method": "stack", "members": QUICK},
    {"method": "bagging", "n_members": 30},
]


def wide(task, rows=300, seed=0):
    noise = np.random.default_rng(seed + 100).normal(size=(rows, 5))
    return sample(task, rows, seed).hstack(pl.DataFrame(noise))


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method["method"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_contributions_add_up_for_the_named_class_in_any_batch(task, method):
    model, rows = fit(wide(task), **method), wide(task, 300, seed=3)
    answer = ask(model, rows, explain=True, reasons=2)
    totals = [why.base + sum(why.contributions.values()) for why in answer.explanations]
    labels = [why.label for why in answer.explanations]
    if task == "regression":
        assert totals == pytest.approx(answer.predictions) and answer.explained_classes is None
    else:
        assert labels == answer.explained_classes
        assert labels == (["yes"] * 300 if task == "binary" else answer.predictions)
        shown = list(map(answer.classes.index, labels))
        assert totals == pytest.approx(answer.probabilities[np.arange(300), shown])
    for why, reasons in zip(answer.explanations, answer.reasons, strict=True):
        strongest = sorted(why.contributions.items(), key=lambda item: -abs(item[1]))[:2]
        assert [(each.column, each.contribution) for each in reasons] == strongest
    assert np.mean([reasons[0].column == "a" for reasons in answer.reasons]) > 0.6
    for row in (0, 299):
        assert ask(model, rows[row], explain=True).explanations == [answer.explanations[row]]


@pytest.mark.parametrize("columns", [3, 12, 120])
def test_a_linear_model_gets_its_closed_form(columns):
    x, slopes = np.random.default_rng(0).normal(size=(400, columns)), np.arange(columns) - 1
    frame = pl.DataFrame(x).with_columns(y=x @ slopes)
    model = fit(frame, method="bagging", learner="linear", n_members=200)
    found = [
        list(why.contributions.values()) for why in ask(model, frame[:5], explain=True).explanations
    ]
    assert np.diff(found, axis=0) == pytest.approx(slopes * np.diff(x[:5], axis=0), abs=1e-4)


@pytest.mark.parametrize("columns", [3, 12])
def test_shapley_values_of_a_product_are_the_known_ones(columns):
    x = np.random.default_rng(0).normal(size=(400, columns))
    frame = pl.DataFrame(x).with_columns(y=x[:, 0] * x[:, 1] + 2 * x[:, 2])
    model = fit(frame, method="select", members=[{"learner": "polynomial", "degree": 2}])
    model = replace(model, sample=None)  # Its means are then those of the typical rows.
    (p, q, r), (u, v, w) = x[0, :3], model.typical.T[:3]
    expected = [np.mean((p - u) * (q + v)) / 2, np.mean((q - v) * (p + u)) / 2, 2 * (r - w.mean())]
    [why] = ask(model, frame[:1], explain=True).explanations
    assert list(why.contributions.values()) == pytest.approx(
        expected + [0] * (columns - 3), abs=1e-6
    )


def test_a_thinned_ensemble_comes_near_the_true_values():
    x = np.random.default_rng(0).normal(size=(1500, 10))
    frame = pl.DataFrame(x).with_columns(y=x[:, 0] * x[:, 1] + x[:, 2] + x[:, 3])
    model = fit(frame, method="bagging", learner="kernel", n_members=5)
    found = [
        list(why.contributions.values())
        for why in ask(model, frame[:100], explain=True).explanations
    ]
    true = np.zeros((100, 10))
    true[:, :2], true[:, 2:4] = (x[:100, 0] * x[:100, 1] / 2)[:, None], x[:100, 2:4]
    assert np.linalg.norm(found - true) < 0.25 * np.linalg.norm(true)


class Wrapped(RegressorMixin, BaseEstimator):
    def __init__(self, model):
        self.model = model

    def fit(self):
        self.fitted_ = True
        return self

    def predict(self, x):
        return self.model.outputs(np.ascontiguousarray(x))[:, -1]


@pytest.mark.parametrize(("rows", "error"), [(300, 1e-9), (5000, 0.03)])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_effects_are_scikit_learns_partial_dependence(task, rows, error):
    frame = sample(task, rows)
    model = fit(frame, method="blend", members=QUICK)
    x = model.schema.encode(frame).x
    for feature, column in enumerate(["a", "b", "kind"]):
        effect = model.effects(column)
        grid = {feature: [0, 1, 2] if column == "kind" else effect.values}
        theirs = partial_dependence(Wrapped(model).fit(), x, [feature], custom_values=grid)
        assert effect.predictions == pytest.approx(
            theirs["average"][0], abs=error * model.outputs(x)[:, -1].std() * 2
        )
        assert effect.label == ("yes" if task == "binary" else None)


def test_effects_of_every_type_of_column():
    days = np.datetime64("1990-01-01") + np.random.default_rng(0).permutation(300)
    notes = [f"{'very ' * (n % 3)}good note number {n} here" for n in range(300)]
    frame = sample("multiclass").with_columns(
        born=days, member=pl.col("b") > 0, note=pl.Series(notes)
    )
    model = fit(frame, method="bagging", n_members=5, validation={"kind": "bootstrap"})
    assert model.effects("member").values == [False, True]
    effect = model.effects("Born")
    assert effect.column == "born" and set(effect.values) < set(days.astype(str))
    assert np.sum(effect.predictions, axis=1) == pytest.approx(1) and len(effect.classes) == 3
    for column, word in (("note", "free text"), ("y", "choose from 'a'")):
        with pytest.raises(InputError, match=word):
            model.effects(column)
