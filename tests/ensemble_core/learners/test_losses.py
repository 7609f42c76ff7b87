"""Learners under a quantile, a deviance or monotone columns, against independent answers."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, QuantileRegressor, TweedieRegressor

from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.capped import Capped
from ensemble_core.learners.fitting import fit_alone
from ensemble_core.learners.linear.learner import Linear
from ensemble_core.learners.registry import LEARNERS
from ensemble_core.scoring.losses import Deviance, Pinball

ADAPTED = [
    name for name, each in LEARNERS.items() if each.regresses and name not in ("column", "text")
]


def amounts(loss, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    x, weight = rng.uniform(-1, 1, (rows, 2)), rng.uniform(0.5, 1.5, rows)
    y = np.exp(1 + x @ [1, -0.5]) * rng.gamma(2, 0.5, rows)
    features = (Feature("a", "a"), Feature("b", "b"))
    return TrainingSet(x, y, weight, np.arange(rows), features, 0, loss)


def fitted(learner, data, counts=None):
    return fit_alone(learner, data, Sample(np.ones(data.rows) if counts is None else counts, 0))


@pytest.mark.parametrize("power", [1, 1.5])
def test_linear_is_scikit_learns_generalised_linear_model(power):
    data = amounts(Deviance(power))
    peer = TweedieRegressor(power=power, alpha=0, link="log", tol=1e-9)
    expected = peer.fit(data.x, data.y, data.weight).predict(data.x)
    assert fitted(Linear(), data).predictor.predict(data.x)[:, 0] == pytest.approx(expected, 1e-3)


def test_a_cap_keeps_the_mean_and_ignores_where_a_huge_amount_falls():
    data, learner = amounts(Deviance(1)), Capped(learner="linear", base=Linear(), quantile=0.99)
    row = data.x[:, 0].argmin()
    data.y[row] = 3000
    capped = fitted(learner, data).predictor.predict(data.x)[:, 0]
    assert data.weight @ capped == pytest.approx(data.weight @ data.y, rel=1e-3)
    assert np.corrcoef(np.log(capped), data.x @ [1, -0.5])[0, 1] > 0.99


def test_a_far_value_is_not_exponentiated_without_limit():
    data = amounts(Deviance(1))
    predicted = fitted(Linear(), data).predictor.predict(np.array([[50.0, 0]]))
    assert predicted[0, 0] == pytest.approx(10 * data.y.max())


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_linear_reaches_the_loss_of_quantile_regression(quantile):
    data = amounts(Pinball(quantile), rows=500)
    peer = QuantileRegressor(quantile=quantile, alpha=0).fit(data.x, data.y, data.weight)
    ours, theirs = fitted(Linear(), data).predictor.predict(data.x)[:, 0], peer.predict(data.x)
    losses = [data.weight @ data.loss.of(data.y, each) for each in (ours, theirs)]
    assert losses[0] == pytest.approx(losses[1], rel=3e-3)


def test_monotone_least_squares_is_scikit_learns_with_positive_weights():
    data = replace(amounts(Deviance(1)), loss=TrainingSet.loss)
    data = replace(data, features=tuple(replace(each, monotone=1) for each in data.features))
    peer = LinearRegression(positive=True).fit(data.x, data.y, data.weight)
    ours = fitted(Linear(), data).predictor.predict(data.x)[:, 0]
    assert ours == pytest.approx(peer.predict(data.x))


@pytest.mark.parametrize(
    ("loss", "objective"),
    [
        (Pinball(0.5), {"objective": "l1"}),
        (Pinball(0.9), {"objective": "quantile", "alpha": 0.9}),
        (Deviance(1), {"objective": "poisson"}),
        (Deviance(1.5), {"objective": "tweedie", "tweedie_variance_power": 1.5}),
    ],
)
def test_boosting_scores_as_lightgbm_with_the_matching_objective(loss, objective):
    data, test = amounts(loss), amounts(loss, 5000, seed=1)
    settings = {"num_leaves": 6, "learning_rate": 0.1, "verbosity": -1, "num_threads": 1}
    peer = lightgbm.train(objective | settings, lightgbm.Dataset(data.x, data.y), 60)
    ours = fitted(Boosting(rounds=60, leaves=6, learning_rate=0.1, max_features=1), data).predictor
    losses = [loss.of(test.y, p).mean() for p in (ours.predict(test.x)[:, 0], peer.predict(test.x))]
    assert losses[0] == pytest.approx(losses[1], rel=0.03)


@pytest.mark.parametrize("name", ADAPTED)
def test_every_learner_aims_at_a_quantile_without_reading_other_rows(name):
    quick = {"n_members": 2, "base": "ridge", "n_trees": 5, "min_leaf": 30, "epochs": 20}
    quick["neighbours"] = 60
    fields = {key: value for key, value in quick.items() if key in LEARNERS[name].model_fields}
    learner, data = LEARNERS[name](**fields), amounts(Pinball(0.8), rows=600)
    counts, test = (np.arange(600) < 500) * 1.0, amounts(data.loss, 2000, seed=1)
    predicted = fitted(learner, data, counts).predictor.predict(test.x)[:, 0]
    assert np.mean(test.y <= predicted) == pytest.approx(0.8, abs=0.06)
    changed = replace(data, y=np.where(counts > 0, data.y, 1000))
    assert fitted(learner, changed, counts).predictor.predict(test.x)[:, 0] == pytest.approx(
        predicted
    )
