"""Kernel regression, against scikit-learn."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss

from ensemble_core.learners.kernel.distance import Examples, LearnedDistance
from ensemble_core.learners.kernel.learner import Kernel, fit_cells
from ensemble_core.learners.shared.embedding_train import make_embedding
from tests.ensemble_core.learners.sets import assert_is_gradient, awkward, fit, rmse, training_set


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[0, 5], ids=["linear", "hidden layer"])
def distance(rng, request):
    data = awkward(0, rows=60)
    embedding = make_embedding(data, np.arange(7), knots=9, number_width=1, level_width=4)
    targets = data.y[:, None].astype(np.float32)
    examples = Examples(embedding.places(data.x), targets, data.weight.astype(np.float32))
    learned = LearnedDistance(embedding, examples, 8, hidden=request.param)
    learned.learn(10, rng, np.inf)
    # So few steps leave the hidden units too little weight for a gradient to show in float32.
    of_hidden = learned.mixing.weights[0, embedding.outputs :]
    of_hidden[:] = rng.normal(size=of_hidden.shape)
    return learned


def points_of(distance):
    return distance.inputs(distance.examples.places) @ distance.projection()


def refitted(distance, points):
    """Each example's prediction by a kernel ridge that never saw it."""
    r, y = cdist(points, points), distance.examples.targets.astype(float)
    similar = (1 + r / 8) ** -8 + distance.smoothness * r * (1 + r / 8) ** -9
    precision = 1 / distance.noise_of(distance.examples.weight)
    predictions = []
    for row, others in enumerate(~np.eye(len(y), dtype=bool)):
        model = KernelRidge(alpha=1, kernel="precomputed")
        model.fit(similar[others][:, others], y[others], sample_weight=precision[others])
        predictions.append(model.predict(similar[[row]][:, others])[0])
    return np.array(predictions)


def test_closed_form_leave_one_out_equals_refitting(distance):
    points = np.rint(points_of(distance) * 5000)
    cells = fit_cells(distance, points, 1 / 5000, 100, np.inf)
    assert cells.held_out == pytest.approx(refitted(distance, points / 5000), abs=1e-3)


def spans_of(distance):
    return np.unique(distance._starts)


def test_the_gradient_is_that_of_the_leave_one_out_error(distance):
    examples = distance.examples
    errors = refitted(distance, points_of(distance)) - examples.targets
    assert distance.gradient(examples) == pytest.approx(
        examples.weight @ errors[:, 0] ** 2, rel=1e-3
    )
    gradient, starts = distance._state[1].copy(), spans_of(distance)
    assert_is_gradient(gradient, lambda: distance.gradient(examples), distance._state[0], starts)


def test_the_other_gradient_is_that_of_the_marginal_likelihood(distance):
    examples, y = distance.examples, distance.examples.targets[:, 0].astype(float)

    def deviance():
        r = cdist(points_of(distance), points_of(distance))
        similar = (1 + r / 8) ** -8 + distance.smoothness * r * (1 + r / 8) ** -9
        covariance = similar + np.diag(distance.noise_of(examples.weight))
        return (
            len(y) * np.log(y @ np.linalg.solve(covariance, y)) + np.linalg.slogdet(covariance)[1]
        )

    distance._by_likelihood = True
    distance.gradient(examples)
    assert_is_gradient(distance._state[1].copy(), deviance, distance._state[0], spans_of(distance))


@pytest.mark.parametrize("centres", [200, 1000])
def test_the_kernel_finds_the_features_that_matter(rng, centres):
    x = rng.uniform(-2, 2, (1300, 12))
    y = np.sin(2 * x[:, 0]) * x[:, 1]
    data, counts = training_set(x, y), np.arange(1300) < 1000
    plain, learned = (
        rmse(fit(Kernel(steps=steps, centres=centres), data, counts).predict(x[1000:]), y[1000:])
        for steps in (0, 60)
    )
    assert learned < 0.15 * y.std() and learned < 0.3 * plain


def test_a_hidden_layer_follows_a_direction_that_turns(rng):
    x = rng.uniform(-2, 2, (3000, 4))
    y = np.sin(3 * np.linalg.norm(x, axis=1))
    data, counts = training_set(x, y), np.arange(3000) < 2000
    linear, deep = (
        rmse(fit(Kernel(steps=400, reach=4, hidden=n), data, counts).predict(x[2000:]), y[2000:])
        for n in (0, 32)
    )
    assert deep < 0.9 * linear


def test_a_hidden_layer_is_left_out_of_a_very_wide_table(rng):
    x = rng.normal(size=(80, 200))
    data = training_set(x, x.sum(axis=1) + rng.normal(size=80))
    linear, deep = (fit(Kernel(steps=4, hidden=n), data).predict(x) for n in (0, 16))
    assert (linear == deep).all()


@pytest.mark.parametrize("copies", [1, 3])
def test_kernel_probabilities_are_calibrated_even_with_copied_rows(rng, copies):
    x = rng.normal(size=(3000, 3))
    chance = 1 / (1 + np.exp(-2 * x[:, 0]))
    y = rng.random(3000) < chance
    rows = np.tile(np.arange(600), copies)
    data = training_set(x[rows], y[rows], 2)
    data.units[:] = rows
    predicted = fit(Kernel(), data).predict(x[600:])
    assert log_loss(y[600:], predicted) < 1.08 * log_loss(y[600:], chance[600:])


@pytest.mark.parametrize("shift", [0, -3])
def test_a_log_target_still_predicts_the_mean(rng, shift):
    x = rng.uniform(0, 3, 3000)
    y = np.exp(x + rng.normal(size=3000)) + shift
    predicted = fit(Kernel(log_target=True), training_set(x, y)).predict(x[:, None])[:, 0]
    assert np.median((predicted - shift) / np.exp(x + 0.5)) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("hidden", [0, 17])
def test_fits_on_fewer_rows_than_dimensions_can_be_joined(rng, hidden):
    x = rng.normal(size=(20, 30))
    data = training_set(x, x[:, 0])
    learner = Kernel(steps=2, reach=4, hidden=hidden)
    parts = [fit(learner, data, np.arange(20) < rows) for rows in (5, 12, 20)]
    mean = np.mean([part.predict(data.x) for part in parts], axis=0)
    np.testing.assert_allclose(parts[0].join(parts).predict(data.x), mean, atol=1e-5)
