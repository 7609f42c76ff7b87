from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.learner import Boosting
from tests.ensemble_core.learners.boosting.sets import everything, mixed_set, training_set, watching


def predictions(learner, data, sample):
    return learner.fit(data, sample).predictor.predict(data.x)


def summed_loss(predictor, data, rows):
    predicted, y = predictor.predict(data.x[rows]), data.y[rows]
    if data.n_classes:
        return -data.weight[rows] @ np.log(predicted[np.arange(len(rows)), y.astype(int)])
    return data.weight[rows] @ (predicted[:, 0] - y) ** 2


@pytest.mark.parametrize(
    ("n_classes", "log_scale"), [(0, False), (0, True), (2, False), (3, False)]
)
def test_the_curve_is_the_watched_loss_of_each_length(n_classes, log_scale):
    data = mixed_set(n_classes=n_classes)
    weight = np.random.default_rng(0).uniform(0.5, 1.5, data.rows)
    data = replace(data, weight=weight, y=np.abs(data.y))
    learner = Boosting(learning_rate=0.2, made_features=True, log_scale=log_scale)
    sample = watching(data)
    fit = learner.fit(data, sample)
    best = fit.curve.argmin() + 1
    assert 1 < best < len(fit.curve)
    assert not fit.cut_short
    for rounds in (1, best, len(fit.curve), 10_000):
        loss = summed_loss(learner.shorten(fit.predictor, rounds), data, sample.watch)
        assert loss == pytest.approx(fit.curve[:rounds][-1], rel=1e-5)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_fixed_rounds_repeat_a_shortened_fit(n_classes):
    data, learner = mixed_set(n_classes=n_classes), Boosting(row_share=0.7)
    shortened = learner.shorten(learner.fit(data, watching(data)).predictor, 15)
    fixed = learner.with_rounds(15)
    assert learner.stops_early
    assert not fixed.stops_early
    again = predictions(fixed, data, watching(data))
    np.testing.assert_allclose(shortened.predict(data.x), again, atol=1e-7)


def test_rounds_that_find_no_split_do_not_end_training():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=400), np.eye(400)[:, 1:4]])
    data, learner = training_set(x, x[:, 0]), Boosting(max_features=0.25, learning_rate=0.3)
    sample = watching(data)
    fit = learner.fit(data, sample)
    assert fit.curve[-1] == pytest.approx(summed_loss(fit.predictor, data, sample.watch), rel=1e-4)
    assert len(fit.curve) == len(fit.predictor.sizes)
    assert fit.curve[-1] < 0.1 * len(sample.watch)


def test_a_passed_deadline_leaves_one_round():
    data = mixed_set()
    fit = Boosting(made_features=True).fit(data, watching(data, deadline=0))
    assert fit.cut_short
    assert len(fit.curve) == len(fit.predictor.sizes) == 1


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_targets_outside_the_sample_have_no_effect(n_classes):
    data = mixed_set(n_classes=n_classes)
    sample = watching(data)
    changed = replace(data, y=np.where(sample.counts, data.y, 1.0))
    learner = Boosting(rounds=20, made_features=True)
    expected = predictions(learner, data, sample)
    np.testing.assert_array_equal(predictions(learner, changed, sample), expected)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_seed_alone_decides_the_model(n_classes):
    data = mixed_set(5000, n_classes)
    learner = Boosting(rounds=4, leaves=8, row_share=0.7, random_thresholds=True)
    first = predictions(learner, data, everything(data, 2**32 - 1))
    again = predictions(learner, data, everything(data, 2**32 - 1, threads=3))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, predictions(learner, data, everything(data, 1)))


@pytest.mark.parametrize(("n_classes", "absent"), [(2, 0), (2, 1), (4, 0), (4, 2), (4, 3)])
def test_an_absent_class_keeps_its_column(n_classes, absent):
    data = mixed_set(400, n_classes)
    present = data.y != absent
    found = predictions(Boosting(made_features=True), data, Sample(present * 1.0, 0))[present]
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert 0 < found[:, absent].min() <= found[:, absent].max() < 0.05
    assert np.mean(found.argmax(axis=1) == data.y[present]) > 0.9


def test_weights_and_counts_both_weigh_rows():
    y = np.tile([0.0, 1.0], 100)
    data = training_set(np.repeat([0.0, 1.0], 100)[:, None], y, weight=1 + y)
    found = predictions(Boosting(), data, Sample(1 + 2 * y, 0))
    np.testing.assert_allclose(found, 6 / 7, atol=1e-6)


def test_the_log_scale_predicts_the_mean():
    rng = np.random.default_rng(0)
    group = np.arange(2000) % 2
    y = np.exp(rng.normal(3 * group, 1.5)) * (rng.random(2000) < 0.9)
    data = training_set(group[:, None], y)
    found = predictions(Boosting(log_scale=True, rounds=300), data, everything(data))
    np.testing.assert_allclose(found[:2, 0], [y[::2].mean(), y[1::2].mean()], rtol=1e-3)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e-60), (0, 1e100)])
def test_the_units_of_the_target_do_not_matter(offset, scale):
    x = np.linspace(0, 1, 300)[:, None]
    data = training_set(x, offset + scale * x[:, 0])
    found = predictions(Boosting(), data, everything(data))
    assert np.abs((found - offset) / scale - x).mean() < 0.01


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("rows", [30, 100])
def test_small_tables_are_fitted(rows, n_classes):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    data = training_set(x, x[:, 0] > 0, n_classes=n_classes)
    assert np.abs(predictions(Boosting(), data, everything(data))[:, -1] - data.y).mean() < 0.15


@pytest.mark.parametrize("made_features", [False, True])
@pytest.mark.parametrize("rows", [1, 2, 50])
def test_nothing_to_learn_gives_the_mean(rows, made_features, capfd):
    x = np.column_stack([np.ones(50), np.full(50, np.nan), np.zeros(50), np.full(50, np.nan)])
    data = training_set(x, np.arange(50), [0, 0, 1, 20])
    learner = Boosting(made_features=made_features, row_share=0.3, min_leaf=30)
    found = predictions(learner, data, Sample((np.arange(50) < rows) * 1.0, 0))
    np.testing.assert_allclose(found, (rows - 1) / 2, atol=1e-5)
    assert capfd.readouterr() == ("", "")


def test_a_first_missing_value_counts_as_the_median():
    x = np.linspace(0, 100, 400)[:, None]
    data = training_set(x, x[:, 0])
    trees = Boosting().fit(data, everything(data)).predictor
    assert trees.predict(np.array([[np.nan]]))[0, 0] == pytest.approx(50, abs=3)


def test_only_the_named_features_are_read():
    data = mixed_set()
    learner = Boosting(rounds=20, made_features=True, features=("x1", "x3", "x5"))
    trees = learner.fit(data, everything(data)).predictor
    blanked = data.x.copy()
    blanked[:, [0, 2, 4, 6]] = np.nan
    np.testing.assert_array_equal(trees.predict(blanked), trees.predict(data.x))
    assert np.corrcoef(trees.predict(blanked)[:, 0], data.y)[0, 1] > 0.7


@pytest.mark.parametrize("wrong", [{"leaves": 129}, {"rounds": 0}, {"max_features": 0}, {"l2": -1}])
def test_parameters_are_bounded(wrong):
    with pytest.raises(ValidationError):
        Boosting(**wrong)
