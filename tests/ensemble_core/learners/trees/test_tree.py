from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemble_core.learners.trees.learner import Tree
from tests.ensemble_core.learners.trees import twin
from tests.ensemble_core.learners.trees.tables import column, fitted, messy, training_set

STUMP = Tree(max_depth=1)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10_000),
    rows=st.sampled_from([2, 3, 9, 60, 250]),
    width=st.sampled_from([1, 4, 19]),
    classes=st.sampled_from([0, 2, 3, 30]),
    min_leaf=st.sampled_from([1, 1, 2, 3, 4, 9]),
)
def test_every_split_is_the_best_and_every_leaf_is_final(seed, rows, width, classes, min_leaf):
    data = messy(seed, rows, width, classes)
    counts = np.r_[1.0, np.random.default_rng(seed).poisson(1, rows - 1)]
    tree = fitted(Tree(min_leaf=min_leaf), data, counts, seed)
    y = np.eye(classes)[data.y.astype(int)] if classes else data.y[:, None]
    weight, predicted = data.weight * counts, tree.predict(data.x)
    words, columns = twin.words_of(tree, 0), twin.columns_of(tree, 0, data.x)

    waiting = [(0, np.flatnonzero(counts))]
    while waiting:
        node, here = waiting.pop()
        sides = twin.children(words, node, columns, here)
        if len(sides[1][1]):
            allowed = twin.allowed_splits(columns[here], min_leaf)
            chosen = np.isin(here, sides[0][1])
            assert (allowed == chosen).all(axis=1).any()
            best = twin.gains(allowed, y[here], weight[here]).max()
            assert twin.gains(chosen[None], y[here], weight[here]) >= best * (1 - 1e-3) - 1e-9
        for link, taken in sides:
            if link > 0:
                waiting.append((node + link, taken))
            elif len(taken):
                pure = (y[taken] == y[taken[0]]).all()
                assert pure or not len(twin.allowed_splits(columns[taken], min_leaf))
                mean = np.average(y[taken], axis=0, weights=weight[taken])
                assert np.abs(predicted[taken] - mean).max() < 1e-6


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_a_shallow_tree_is_that_of_scikit_learn(classes):
    data = messy(1, 3000, 2, classes)
    x = data.x.copy()
    x[::7, 0] = np.nan
    ours = fitted(Tree(max_depth=3, min_leaf=20), replace(data, x=x)).predict(x)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    theirs = kind(max_depth=3, min_samples_leaf=20).fit(x, data.y, sample_weight=data.weight)
    expected = theirs.predict_proba(x) if classes else theirs.predict(x)[:, None]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_targets_of_rows_not_drawn_have_no_effect(classes):
    data = messy(2, 500, 6, classes)
    counts = np.random.default_rng(0).poisson(1, 500).astype(float)
    other = replace(data, y=np.where(counts > 0, data.y, 0 if classes else 1e30))
    first, second = (fitted(Tree(), each, counts).predict(data.x) for each in (data, other))
    np.testing.assert_array_equal(first, second)


def test_a_threshold_lies_midway_and_belongs_to_the_left():
    tree = fitted(STUMP, training_set([1, 2, 4, 5], [0, 0, 9, 9]))
    asked = column(-1e308, 3, np.nextafter(3, 4), 1e308)
    assert list(tree.predict(asked)[:, 0]) == [0, 0, 9, 9]


def test_a_threshold_lies_midway_across_rows_that_were_not_drawn():
    x = np.arange(100.0)
    tree = fitted(STUMP, training_set(x, x > 50), ((x <= 10) | (x >= 81)).astype(float))
    assert list(tree.predict(column(45, 46))[:, 0]) == [0, 1]


@pytest.mark.parametrize("like", [0, 9])
def test_missing_values_go_where_they_fit(like):
    data = training_set([1, 2, 3, 4, np.nan], [0, 0, 9, 9, like])
    assert list(fitted(STUMP, data).predict(data.x)[:, 0]) == list(data.y)


@pytest.mark.parametrize("seed", range(6))
def test_being_missing_can_be_the_split(seed):
    data = training_set([1, 2, 3, 4, 5, 6, 7, np.nan], [0, 0, 0, 0, 0, 0, 0, 9])
    tree = fitted(STUMP, data, np.array([0, 0, 0, 1, 0, 0, 0, 1.0]), seed)
    assert list(tree.predict(data.x)[:, 0]) == list(data.y)


@pytest.mark.parametrize("y", [[0, 0, 0, 9], [0, 9, 9, 9]])
def test_a_missing_value_never_seen_joins_the_larger_side(y):
    tree = fitted(STUMP, training_set([1, 2, 3, 4], y))
    assert tree.predict(column(np.nan)).item() == np.median(y)


@pytest.mark.parametrize(
    ("base", "scale"), [(0, 1e-300), (0, 1e307), (0, -1.7e308), (1e15, 1e3), (-1e9, 1)]
)
def test_targets_of_any_size_are_kept_apart(base, scale):
    y = base + scale * np.random.default_rng(0).uniform(-1, 1, 200)
    data = training_set(np.arange(200) * 1e305, y)
    predicted = fitted(Tree(), data).predict(data.x)[:, 0]
    np.testing.assert_allclose(predicted, y, rtol=0, atol=abs(scale) * 1e-6)


def test_an_outlier_does_not_blur_the_other_targets():
    y = np.r_[np.random.default_rng(0).normal(size=199), 1e20]
    data = training_set(np.arange(200), y)
    np.testing.assert_allclose(fitted(Tree(), data).predict(data.x)[:, 0], y, rtol=1e-7)


def test_weights_of_any_size_are_split():
    rng = np.random.default_rng(0)
    weight = np.r_[1e40, 10 ** rng.uniform(-30, 30, 19)]
    data = training_set(np.arange(20), rng.random(20), weight=weight)
    np.testing.assert_allclose(fitted(Tree(), data).predict(data.x)[:, 0], data.y, atol=1e-6)


def test_a_split_that_gains_nothing_is_still_made():
    data = training_set([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], classes=2)
    assert list(fitted(Tree(), data).predict(data.x)[:, 1]) == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("y", "classes", "expected"),
    [
        ([7, 7, 7, 7], 0, [7]),
        ([0, 1, 1, 1], 2, [0.25, 0.75]),
        ([0, 3, 3, 3], 4, [0.25, 0, 0, 0.75]),
    ],
)
def test_a_tree_of_one_leaf(y, classes, expected):
    tree = fitted(Tree(), training_set(np.ones(4), y, classes))
    assert tree.predict(column(*[-5, 1, np.nan] * 100)).tolist() == [expected] * 300


def test_only_the_named_features_are_used():
    x = np.random.default_rng(0).normal(size=(200, 3))
    tree = fitted(Tree(features=("x1",)), training_set(x, x[:, 0]))
    np.testing.assert_array_equal(tree.predict(x), tree.predict(x * [0, 1, 0]))


def test_a_node_looks_past_constant_features():
    x = np.zeros((100, 40))
    x[:, 33] = np.arange(100)
    tree = fitted(Tree(max_features=1), training_set(x, x[:, 33]))
    assert list(tree.predict(x)[:, 0]) == list(range(100))


@pytest.mark.parametrize(
    ("max_features", "share"), [(1.0, 1), (0.5, 0.5), (4, 0.1), ("sqrt", 0.15)]
)
def test_max_features_is_the_probability_that_the_best_is_tried(max_features, share):
    x = np.random.default_rng(0).normal(size=(100, 40))
    data, stump = training_set(x, x[:, 5] > 0), Tree(max_depth=1, max_features=max_features)
    found = [fitted(stump, data, seed=seed).words[0] >> 9 == 5 for seed in range(1000)]
    assert np.mean(found) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    "wrong", [{"max_depth": 0}, {"min_leaf": 0}, {"max_features": 1.5}, {"max_features": "most"}]
)
def test_parameters_are_bounded(wrong):
    with pytest.raises(ValidationError):
        Tree(**wrong)


@pytest.mark.parametrize("classes", [0, 2, 7])
@pytest.mark.parametrize("rows", [1, 300])
def test_a_small_tree_on_a_wide_table_reads_the_right_features(classes, rows):
    data = messy(1, 300, 500, classes)
    trees = fitted(Tree(max_depth=4), data)
    assert trees.predict(data.x[:rows]) == pytest.approx(twin.predict(trees, data.x[:rows]))
