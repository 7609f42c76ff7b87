"""What every learner that is not a tree promises."""

from dataclasses import replace

import numpy as np
import pytest

from ensemble_core.learners.base import Sample
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.linear.learner import Linear, Polynomial, Ridge
from ensemble_core.learners.linear.pocket import Pocket
from ensemble_core.learners.mlp.learner import Mlp
from ensemble_core.stored import from_plain, to_plain
from tests.ensemble_core.learners.sets import awkward, fit, training_set

LEARNERS = {
    "linear": Linear(),
    "narrow linear": Linear(features=("x0", "x1", "x2", "x3", "x4", "x5", "x7")),
    "ridge": Ridge(),
    "narrow ridge": Ridge(features=("x0", "x1", "x2", "x3", "x4", "x5", "x7")),
    "polynomial": Polynomial(degree=3, features=("x0", "x1", "x5", "x7")),
    "pocket": Pocket(iterations=100),
    "mlp": Mlp(hidden=(40, 9), epochs=5),
    "mlp that explores": Mlp(hidden=(8,)),
    "knn": Knn(),
    "sampled knn": Knn(max_rows=40),
    "kernel": Kernel(steps=5),
    "kernel in cells": Kernel(steps=5, centres=64, log_target=True),
}
CASES = [
    pytest.param(learner, classes, id=f"{name}, {classes} classes")
    for name, learner in LEARNERS.items()
    for classes in (0, 2, 4)
    if classes or learner.regresses
]
pytestmark = [
    pytest.mark.parametrize(("learner", "classes"), CASES),
    pytest.mark.filterwarnings("error"),
]


def bootstrap(data, seed):
    return np.random.default_rng(seed).poisson(1, data.rows).astype(np.float64)


def assert_sound(predicted, classes):
    assert predicted.shape[1] == max(classes, 1) and np.isfinite(predicted).all()
    if classes:
        assert predicted.min() >= 0 and predicted.sum(axis=1) == pytest.approx(1)


def test_any_row_gets_a_sound_answer_whatever_its_batch(learner, classes):
    data = awkward(classes)
    predictor = fit(learner, data, bootstrap(data, 0))
    wild = np.repeat([[np.nan], [1.7e308], [-1.7e308], [0]], 8, axis=1)
    x = np.concatenate([wild, data.x, awkward(classes, seed=1).x])
    together = predictor.predict(x)
    assert_sound(together, classes)
    assert np.array_equal(together, np.concatenate([predictor.predict(row[None]) for row in x]))
    assert predictor.predict(x[:0]).shape == (0, data.outputs)


def test_targets_outside_the_sample_have_no_effect(learner, classes):
    data = awkward(classes)
    counts = bootstrap(data, 0)
    changed = replace(data, y=np.where(counts > 0, data.y, 0 if classes else 1e9))
    first, second = (fit(learner, each, counts).predict(data.x) for each in (data, changed))
    assert np.array_equal(first, second)


def test_joined_and_stored_copies_answer_as_they_did_alone(learner, classes):
    data = awkward(classes)
    parts = [fit(learner, data, bootstrap(data, seed), seed) for seed in range(3)]
    kind = type(parts[0])
    kind.warm()
    joined = from_plain(to_plain(kind.join([kind.join(parts[:2]), parts[2]])))
    alone = np.array([part.predict(data.x) for part in parts])
    assert joined.copies == 3
    close = {"rel": 1e-4, "abs": 1e-4}
    assert joined.predict(data.x) == pytest.approx(alone.mean(axis=0), **close)
    assert joined.predict(data.x, range(1, 2)) == pytest.approx(alone[1], **close)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_sample_with_one_target_predicts_it(learner, classes, rows):
    data = awkward(classes)
    data = replace(data, y=np.where(np.arange(data.rows) < rows, 1.0, 0))
    predicted = fit(learner, data, np.arange(data.rows) < rows).predict(data.x)
    assert_sound(predicted, classes)
    if classes:
        assert (predicted.argmax(axis=1) == 1).all()
    else:
        assert predicted == pytest.approx(1)


def test_a_deadline_already_past_still_gives_a_model(learner, classes):
    data = awkward(classes)
    late = learner.fit(data, Sample(np.ones(data.rows), 0, deadline=0))
    assert_sound(late.predictor.predict(data.x), classes)


def test_columns_outside_its_features_are_not_read(learner, classes):
    data = awkward(classes)
    predictor = fit(learner.model_copy(update={"features": ("x0", "x5")}), data)
    other = awkward(classes, seed=1).x
    other[:, [0, 5]] = data.x[:, [0, 5]]
    assert np.array_equal(predictor.predict(other), predictor.predict(data.x))


def test_no_usable_feature_gives_a_constant(learner, classes):
    data = awkward(classes)
    predicted = fit(learner.model_copy(update={"features": ("dropped",)}), data).predict(data.x)
    assert_sound(predicted, classes)
    assert (predicted == predicted[0]).all()


def test_heavy_rows_outweigh_light_ones(learner, classes):
    x, heavy = np.repeat(np.linspace(0, 1, 100), 2), np.arange(200) % 2
    data = training_set(x, heavy, classes, weight=np.where(heavy, 1, 0.01))
    if isinstance(learner, Mlp):
        learner = learner.model_copy(update={"epochs": 50})
    assert fit(learner, data).predict(data.x)[:, min(classes, 1)].mean() > 0.8
