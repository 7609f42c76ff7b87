import numpy as np
import pytest

from ensemble_core.learners.trees.grower import MAX_LEVELS
from ensemble_core.learners.trees.learner import Forest, Tree
from tests.ensemble_core.learners.trees.tables import column, fitted, training_set

FOREST = Forest(n_trees=30, max_features=1.0)


def rmse(trees, x, truth):
    return np.sqrt(np.mean((trees.predict(x)[:, 0] - truth) ** 2))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_one_split_parts_any_two_sets_of_levels(classes):
    level = np.r_[np.arange(200) % 20, [np.nan] * 10]
    data = training_set(level, np.nan_to_num(level) % 3 == 0, classes, levels={0: 20})
    predicted = fitted(Tree(max_depth=1), data).predict(data.x)
    assert list(predicted[:, 1 if classes else 0]) == list(data.y)


def test_a_forest_treats_an_unseen_level_as_a_typical_one():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 30, 3000)
    data = training_set(level, level + rng.normal(size=3000), levels={0: 30})
    assert fitted(Forest(), data).predict(column(np.nan)).item() == pytest.approx(14.5, abs=3)


def test_the_effects_of_a_thousand_levels_are_learned():
    rng = np.random.default_rng(0)
    level, effect = rng.integers(0, 1000, 15_000), rng.normal(size=1000)
    data = training_set(level, effect[level] + rng.normal(0, 0.5, 15_000), levels={0: 1000})
    assert rmse(fitted(FOREST, data), column(*range(1000)), effect) < 0.2


@pytest.mark.parametrize("levels", [300, 2000, 3 * MAX_LEVELS])
def test_levels_that_mean_nothing_do_no_harm(levels):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=(8000, 2)), rng.integers(0, levels, 8000)]
    truth = x[:, 0] * x[:, 1]
    y = truth[:4000] + rng.normal(size=4000)
    data = training_set(x[:4000], y, levels={2: levels})
    trees = fitted(FOREST, data)
    without = fitted(FOREST.model_copy(update={"features": ("x0", "x1")}), data)
    assert rmse(trees, x[4000:], truth[4000:]) < rmse(without, x[4000:], truth[4000:])
    assert trees.ranks.shape[1] <= MAX_LEVELS + 1
