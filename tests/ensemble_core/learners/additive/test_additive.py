from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from ensemble_core.learners.additive.learner import Additive
from ensemble_core.learners.linear.learner import Ridge
from tests.ensemble_core.learners.sets import fit, training_set


def curves(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 + x[:, 2]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_it_finds_curves_and_ignores_useless_features(rng):
    x, fresh = rng.uniform(-2, 2, (2, 400, 12))
    predictor = fit(Additive(), training_set(x, curves(x) + rng.normal(0, 0.5, 400), 0))
    predicted = predictor.predict(fresh)[:, 0]
    assert np.std(predicted - curves(fresh)) < 0.17
    fresh[:, 3:] = 0
    assert np.std(predictor.predict(fresh)[:, 0] - predicted) < 0.12


@pytest.mark.parametrize("classes", [2, 3])
def test_its_probabilities_are_nearer_the_truth_than_a_linear_models(rng, classes):
    x = rng.uniform(-2, 2, (1500, 4))
    if classes == 2:
        truth = expit(np.outer(curves(x), [-1, 1]))
    else:
        truth = softmax(np.column_stack([curves(x), -(x[:, 3] ** 2), 0 * x[:, 0]]), axis=1)
    y = (truth.cumsum(axis=1) < rng.random((1500, 1))).sum(axis=1)
    data = training_set(x, y, classes)
    additive, linear = (
        abs(fit(each, data).predict(x) - truth).mean() for each in (Additive(), Ridge())
    )
    assert additive < 0.5 * linear


def test_repeated_rows_of_one_unit_are_no_further_evidence(rng):
    x, y = rng.normal(size=(40, 5)), rng.normal(size=40)
    once = training_set(x, y, 0)
    again = np.repeat(np.arange(40), 30)
    repeated = replace(training_set(x[again], y[again], 0), units=again)
    assert fit(Additive(), repeated).predict(x) == pytest.approx(
        fit(Additive(), once).predict(x), abs=0.15
    )


def test_on_a_wide_table_it_is_ridge(rng):
    data = training_set(rng.normal(size=(20, 301)), rng.normal(size=20), 0)
    assert (fit(Additive(), data).predict(data.x) == fit(Ridge(), data).predict(data.x)).all()
