from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.errors import TrainingError
from ensemble_core.learners.boosting.booster import BoosterInputs, boost
from ensemble_core.learners.boosting.conversion import convert, verify
from ensemble_core.learners.boosting.objectives import choose_objective
from ensemble_core.learners.boosting.predict_jit import LEAF_ZERO
from tests.ensemble_core.learners.boosting.sets import awkward_rows, everything, mixed_set


def trained(data, rounds, **parameters):
    rows = np.arange(data.rows)
    inputs = BoosterInputs(data, rows, np.arange(len(data.features)))
    objective = choose_objective(data.y, data.weight, data.n_classes, log_scale=False)
    parameters = {"num_leaves": 31, "lambda_l2": 1} | parameters
    boosted = boost(inputs, objective, everything(data), parameters, rounds)
    return convert(boosted), boosted


def by_lightgbm(x, edges, boosted):
    booster, inputs, objective = boosted.booster, boosted.inputs, boosted.objective
    codes = np.column_stack([1 + np.searchsorted(*pair) for pair in zip(edges, x.T, strict=True)])
    matrix = np.where(np.isnan(x), np.where(inputs.categorical, 0, np.nan), codes - inputs.centres)
    return objective.predictions(booster.predict(matrix, raw_score=True, num_threads=1))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 1000),
    n_classes=st.sampled_from([0, 2, 3, 5]),
    leaves=st.sampled_from([2, 3, 5, 31, 128]),
    min_leaf=st.sampled_from([1, 10]),
    bins=st.sampled_from([4, 63, 255]),
    random_thresholds=st.booleans(),
)
def test_arrays_predict_what_lightgbm_does(
    seed, n_classes, leaves, min_leaf, bins, random_thresholds
):
    data = mixed_set(500, n_classes, seed)
    trees, boosted = trained(
        data,
        12,
        num_leaves=leaves,
        min_data_in_leaf=min_leaf,
        max_bin=bins,
        extra_trees=random_thresholds,
    )
    x = np.vstack([data.x, awkward_rows(data, trees.edges, 700, seed)])
    np.testing.assert_allclose(trees.predict(x), by_lightgbm(x, trees.edges, boosted), atol=1e-7)


def test_a_model_too_long_for_one_text():
    data = mixed_set(1500)
    trees, boosted = trained(data, 100, num_leaves=128, min_data_in_leaf=1)
    assert (len(trees.sizes), trees.sizes.max()) == (100, 255)
    x = awkward_rows(data, trees.edges, 300)
    np.testing.assert_allclose(trees.predict(x), by_lightgbm(x, trees.edges, boosted), atol=1e-7)


@pytest.mark.parametrize("rows", [1, 100])
def test_one_leaf_trees(rows):
    data = mixed_set(100)
    trees, _ = trained(data, 5, min_data_in_leaf=80)
    assert set(trees.sizes) == {1}
    np.testing.assert_allclose(trees.predict(data.x[:rows]), data.y.mean(), atol=1e-6)


def test_one_leaf_trees_among_others():
    data = replace(mixed_set(200, 3), n_classes=4)
    trees, boosted = trained(data, 5)
    assert trees.sizes.min() == 1 < trees.sizes.max()
    expected = by_lightgbm(data.x, trees.edges, boosted)
    np.testing.assert_allclose(trees.predict(data.x), expected, atol=1e-7)
    np.testing.assert_allclose(trees.predict(data.x[:3]), expected[:3], atol=1e-7)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_wrong_tree_fails_the_fit(n_classes):
    trees, boosted = trained(mixed_set(300, n_classes), 20)
    verify(trees, boosted)
    nodes = trees.nodes.copy()
    first_tree = nodes[: trees.sizes[0]]
    first_tree[first_tree < 0] = LEAF_ZERO
    with pytest.raises(TrainingError, match="differently"):
        verify(replace(trees, nodes=nodes), boosted)
