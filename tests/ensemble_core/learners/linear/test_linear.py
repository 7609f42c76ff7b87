"""Linear, ridge, polynomial and pocket, against numpy and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import linear_model, preprocessing

from ensemble_core.errors import InputError
from ensemble_core.learners.linear import design
from ensemble_core.learners.linear.learner import Linear, Pocket, Polynomial, Ridge
from tests.ensemble_core.learners.sets import fit, rmse, training_set


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def least_squares(matrix, y, weight):
    root = np.sqrt(weight)
    return matrix @ np.linalg.lstsq(matrix * root[:, None], y * root)[0]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(-100, 100))
def test_least_squares_is_exact_in_any_units(seed, columns, exponent):
    rng = np.random.default_rng(seed)
    x, y, counts = rng.normal(size=(40, columns)), rng.normal(size=40), rng.poisson(1, 40)
    data = training_set((x + 1000) * 10.0**exponent, y, weight=rng.uniform(0.1, 2, 40))
    expected = least_squares(np.c_[np.ones(40), x], y, counts * data.weight)
    assert fit(Linear(), data, counts).predict(data.x)[:, 0] == pytest.approx(expected, abs=1e-9)


def test_least_squares_is_the_same_in_many_blocks(rng, monkeypatch):
    monkeypatch.setattr(design, "_BLOCK_CELLS", 100)
    x, y = rng.normal(size=(500, 3)), rng.normal(size=500)
    expected = least_squares(np.c_[np.ones(500), x], y, np.ones(500))
    assert fit(Linear(), training_set(x, y)).predict(x)[:, 0] == pytest.approx(expected)


def test_copied_columns_share_their_weight(rng):
    x = rng.normal(size=30)
    predictor = fit(Linear(), training_set(np.c_[x, x], 4 * x + 1))
    assert predictor.predict(np.eye(2))[:, 0] == pytest.approx([3, 3])


@pytest.mark.parametrize("levels", [5, 1500])
def test_levels_and_gaps_get_their_own_weights(rng, levels):
    rows = 3 * levels + 50
    number, code, y = rng.normal(size=rows), np.arange(rows) % levels, rng.normal(size=rows)
    gap = rng.random(rows) < 0.2
    data = training_set(np.c_[np.where(gap, np.nan, number), code], y, levels={1: levels})

    def within_levels(values):
        return values - (np.bincount(code, values) / np.bincount(code))[code]

    matrix = np.c_[within_levels(number * ~gap), within_levels(gap * 1.0)]
    expected = y - within_levels(y) + least_squares(matrix, within_levels(y), np.ones(rows))
    assert fit(Linear(), data).predict(data.x)[:, 0] == pytest.approx(expected, abs=1e-6)


def test_an_unseen_level_gets_the_mean():
    data = training_set([0, 0, 0, 1], [1, 1, 1, 5], levels={0: 2})
    assert fit(Linear(), data).predict(np.array([[np.nan]]))[0, 0] == pytest.approx(2)


@pytest.mark.parametrize("shape", [(80, 4), (10, 60)])
def test_ridge_matches_scikit_learn(rng, shape):
    x, y = rng.normal(size=shape) * 50, rng.normal(size=shape[0])
    scaled = preprocessing.scale(x)
    expected = linear_model.Ridge(7).fit(scaled, y).predict(scaled)
    assert fit(Ridge(alpha=7), training_set(x, y)).predict(x)[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_logistic_matches_scikit_learn(rng, classes):
    x = rng.normal(size=(600, 4)) @ rng.normal(size=(4, 4))
    y = (x @ rng.normal(size=(4, classes)) + 3 * rng.gumbel(size=(600, classes))).argmax(axis=1)
    scaled = preprocessing.scale(x)
    expected = linear_model.LogisticRegression(tol=1e-9, max_iter=999).fit(scaled, y)
    predicted = fit(Linear(), training_set(x, y, classes)).predict(x)
    assert predicted == pytest.approx(expected.predict_proba(scaled), abs=2e-3)


def test_ridge_shrinks_noise_and_leaves_signal(rng):
    x, new = rng.normal(size=(2, 100, 60))
    assert fit(Ridge(), training_set(x, rng.normal(size=100))).predict(new).std() < 0.2
    coin = fit(Ridge(), training_set(x, rng.integers(2, size=100), 2))
    assert coin.predict(new)[:, 1].std() < 0.1
    assert rmse(fit(Ridge(), training_set(x, x.sum(axis=1))).predict(new), new.sum(axis=1)) < 0.01


def test_ridge_survives_wild_values(rng):
    x = rng.normal(size=2000)
    y = x.copy()
    x[0] = 1e12
    predicted = fit(Ridge(), training_set(x, y)).predict(np.array([[1.0], [1e15]]))[:, 0]
    assert predicted[0] == pytest.approx(1, abs=0.2) and predicted[1] < 20


@pytest.mark.parametrize("learner", [Linear(), Ridge(alpha=3), Polynomial(degree=3)])
def test_leave_one_out_equals_refitting(rng, learner):
    code = np.r_[rng.integers(2, size=29), 2]  # the last row is alone in its level
    x, y = np.c_[rng.normal(size=30), code], rng.normal(size=30)
    data = training_set(x, y, levels={1: 3}, weight=rng.uniform(0.5, 2, 30))
    refits = [fit(learner, data, np.arange(30) != i).predict(data.x)[i] for i in range(30)]
    assert learner.leave_one_out(data) == pytest.approx(np.array(refits))


@pytest.mark.parametrize("degree", [1, 2, 5, 12])
def test_polynomial_matches_numpy(rng, degree):
    x = rng.uniform(1990, 2020, 200)
    y = np.sin(x / 4) + rng.normal(0, 0.1, 200)
    predicted = fit(Polynomial(degree=degree), training_set(x, y)).predict(x[:, None])
    assert predicted[:, 0] == pytest.approx(np.polynomial.Polynomial.fit(x, y, degree)(x), abs=1e-8)


def test_polynomial_has_every_product(rng):
    x, y = rng.normal(size=(100, 3)), rng.normal(size=100)
    expected = least_squares(preprocessing.PolynomialFeatures(3).fit_transform(x), y, np.ones(100))
    assert fit(Polynomial(degree=3), training_set(x, y)).predict(x)[:, 0] == pytest.approx(expected)


def test_a_vast_polynomial_is_refused():
    with pytest.raises(InputError, match="3,478,761 terms"):
        Polynomial(degree=5).check(training_set(np.zeros((2, 50)), [0, 1]).outline)


def test_pocket_separates_what_can_be_separated(rng):
    y = rng.integers(3, size=200)
    x = np.array([[0, 9], [9, 0], [-9, -9]])[y] + rng.normal(size=(200, 2))
    assert np.array_equal(fit(Pocket(), training_set(x, y, 3)).predict(x), np.eye(3)[y])


def test_more_pocket_updates_never_do_worse(rng):
    x = rng.normal(size=(200, 2))
    y = x.sum(axis=1) + rng.normal(size=200) > 0
    data = training_set(x, y, 2)
    errors = [np.mean(fit(Pocket(iterations=n), data).predict(x)[:, 1] != y) for n in (2, 30, 3000)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] <= np.mean((x.sum(axis=1) > 0) != y)


def test_many_classes_are_scored_by_their_weights(rng):
    x = np.c_[rng.normal(size=900), rng.integers(3, size=900)]
    predictor = fit(Linear(), training_set(x, rng.integers(30, size=900), 30, levels={1: 3}))
    [[centre, multiplier, *_]] = predictor.terms.scaling
    terms = np.c_[np.ones(900), (x[:, 0] - centre) * multiplier, np.eye(4)[1 + x[:, 1].astype(int)]]
    odds = np.exp(terms @ predictor.weights[0].T)
    assert predictor.predict(x) == pytest.approx(odds / odds.sum(axis=1, keepdims=True))
