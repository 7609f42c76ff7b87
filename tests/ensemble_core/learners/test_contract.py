"""What every registered learner promises."""

from dataclasses import replace

import numpy as np
import pytest

from ensemble_core.checks import Widths
from ensemble_core.learners.base import Sample
from ensemble_core.learners.registry import LEARNERS
from ensemble_core.stored import from_stored, to_stored, verify
from tests.ensemble_core.learners.sets import awkward, fit, training_set

NARROW = {"features": ("x0", "x1", "x2", "x3", "x4", "x5", "x7")}
# These parameters keep a learner quick or reach its other code paths. The rest use their defaults.
PARAMETERS = {
    "linear": [{}, NARROW],
    "ridge": [{}, NARROW],
    "polynomial": [{"degree": 3, "features": ("x0", "x1", "x5", "x7")}],
    "pocket": [{"iterations": 100}],
    "forest": [{"n_trees": 5}],
    "extra_trees": [{"n_trees": 5}],
    "boosting": [{"rounds": 5}],
    "mlp": [{"hidden": (40, 9), "epochs": 5}, {"hidden": (8,), "optimizer": "soap"}],
    "knn": [{}, {"max_rows": 40}],
    "kernel": [
        {"steps": 5},
        {"steps": 5, "centres": 64, "log_target": True, "objective": "likelihood"},
    ],
    "column": [{"columns": ("x0",)}],
    "bagging": [{"n_members": 3}],
}
CASES = [
    pytest.param(kind(**parameters), classes, id=f"{name} {number}, {classes} classes")
    for name, kind in LEARNERS.items()
    for number, parameters in enumerate(PARAMETERS.get(name, [{}]))
    for classes in (0, 2, 4)
    if (kind.classifies if classes else kind.regresses)
]
pytestmark = [
    pytest.mark.parametrize(("configured", "classes"), CASES),
    pytest.mark.filterwarnings("error"),
]


@pytest.fixture
def learner(configured, classes):
    """For classes, the column learner reads labels, since no column here holds probabilities."""
    if configured.learner == "column" and classes:
        return configured.model_copy(update={"columns": ("x5",)})
    return configured


def skip_if_passed_through(learner):
    if learner.learner == "column":
        pytest.skip("The column learner returns the columns that it is given.")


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
    joined = from_stored(to_stored(kind.join([kind.join(parts[:2]), parts[2]])))
    verify(joined, Widths(len(data.features), data.outputs))
    alone = np.array([part.predict(data.x) for part in parts])
    each = parts[0].copies
    assert joined.copies == 3 * each
    close = {"rel": 1e-4, "abs": 1e-4}
    assert joined.predict(data.x) == pytest.approx(alone.mean(axis=0), **close)
    assert joined.predict(data.x, range(each, 2 * each)) == pytest.approx(alone[1], **close)


@pytest.mark.parametrize("rows", [1, 20])
def test_a_sample_with_one_target_predicts_it(learner, classes, rows):
    skip_if_passed_through(learner)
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
    if learner.learner == "boosting":
        pytest.skip("LightGBM needs a feature, and training refuses a learner that has none.")
    skip_if_passed_through(learner)
    data = awkward(classes)
    predicted = fit(learner.model_copy(update={"features": ("dropped",)}), data).predict(data.x)
    assert_sound(predicted, classes)
    assert (predicted == predicted[0]).all()


def test_heavy_rows_outweigh_light_ones(learner, classes):
    skip_if_passed_through(learner)
    # Each value has many rows, so that a bootstrap sample keeps some of the heavy ones.
    x, heavy = np.repeat(np.linspace(0, 1, 20), 10), np.arange(200) % 2
    data = training_set(x, heavy, classes, weight=np.where(heavy, 1, 0.01))
    if learner.learner == "mlp":
        learner = learner.model_copy(update={"epochs": 50})
    assert fit(learner, data).predict(data.x)[:, min(classes, 1)].mean() > 0.8
