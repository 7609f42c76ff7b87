import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.datasets import make_friedman1

from ensemble_core.learners.base import Sample
from ensemble_core.learners.trees.learner import ExtraTrees, Forest, Tree
from ensemble_core.learners.trees.predict_jit import average_trees, code_rows
from ensemble_core.learners.trees.predictor import DeepTrees
from ensemble_core.stored import from_stored, to_stored
from tests.ensemble_core.learners.trees import twin
from tests.ensemble_core.learners.trees.tables import fitted, messy, training_set

both_forests = pytest.mark.parametrize("kind", [Forest, ExtraTrees])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    kind=st.sampled_from([Forest, ExtraTrees]),
    width=st.sampled_from([1, 5, 40]),
    classes=st.sampled_from([0, 2, 7]),
    min_leaf=st.sampled_from([1, 5]),
    batch=st.sampled_from([1, 2, 50, 127, 128, 200, 4200]),
)
def test_predictions_match_the_plain_twin(seed, kind, width, classes, min_leaf, batch):
    data = messy(seed, 400, width, classes)
    trees = fitted(kind(n_trees=7, min_leaf=min_leaf), data, seed=seed)
    edges = trees.coding.edges
    awkward = np.r_[edges, np.nextafter(edges, np.inf), [np.nan, 1e308, -1e308] * 10]
    x = np.random.default_rng(seed).choice(awkward, (batch, width))
    x[:, trees.coding.slots > 0] = np.floor(x[:, trees.coding.slots > 0])
    np.testing.assert_allclose(trees.predict(x), twin.predict(trees, x), rtol=0, atol=1e-12)


@pytest.mark.parametrize("classes", [0, 2, 7])
@pytest.mark.parametrize("width", [5, 2000])
def test_a_row_has_the_same_answer_in_any_batch(classes, width):
    data = messy(0, 300, width, classes)
    trees = fitted(Forest(n_trees=600 if width == 5 else 70, max_features=3, min_leaf=2), data)
    whole = trees.predict(data.x)
    for rows in (0, 1, 3, 100, 130):
        np.testing.assert_array_equal(trees.predict(data.x[:rows]), whole[:rows])


@pytest.mark.parametrize("classes", [0, 2, 7])
def test_joined_trees_stay_copies(classes):
    data = messy(1, 300, 5, classes)
    draws = np.random.default_rng(0).poisson(1, (4, 300)).astype(float)
    parts = [fitted(Tree(min_leaf=3), data, counts, seed) for seed, counts in enumerate(draws)]
    joined = DeepTrees.join(parts)
    ask = joined.prepared(data.x)
    assert joined.copies == 4
    for i, part in enumerate(parts):
        rows = np.flatnonzero(draws[i] == 0)
        np.testing.assert_array_equal(ask(range(i, i + 1), rows), part.predict(data.x[rows]))
    middle = np.mean([part.predict(data.x) for part in parts[1:3]], axis=0)
    np.testing.assert_allclose(joined.predict(data.x, range(1, 3)), middle, atol=1e-12)
    with pytest.raises(IndexError):
        joined.predict(data.x, range(3, 5))


def test_a_stored_forest_is_small_and_compiles_nothing_new(tmp_path):
    DeepTrees.warm()
    compiled = len(average_trees.signatures), len(code_rows.signatures)
    data = messy(2, 2000, 5, classes=100)
    trees = fitted(ExtraTrees(n_trees=10), data)
    joblib.dump(to_stored(trees), tmp_path / "trees")
    opened = from_stored(joblib.load(tmp_path / "trees", mmap_mode="c"))
    np.testing.assert_array_equal(opened.predict(data.x), trees.predict(data.x))
    assert (tmp_path / "trees").stat().st_size < 13 * 10 * 2000
    assert (len(average_trees.signatures), len(code_rows.signatures)) == compiled


@both_forests
def test_the_seed_matters_and_the_thread_count_does_not(kind):
    data = messy(3, 500, 20, classes=3)
    one, four, other = (
        fitted(kind(n_trees=20), data, seed=seed, threads=threads).words
        for seed, threads in [(0, 1), (0, 4), (1, 1)]
    )
    assert np.array_equal(one, four) and not np.array_equal(one, other)


@both_forests
def test_a_passed_deadline_leaves_one_tree(kind):
    data = messy(4, 100, 3, classes=0)
    late = kind().fit(data, Sample(np.ones(100), 0, deadline=0, threads=2))
    assert late.cut_short and late.predictor.copies == 1
    assert not kind().fit(data, Sample(np.ones(100), 0)).cut_short


@both_forests
def test_rows_outside_the_sample_are_never_drawn(kind):
    x = np.arange(100.0)
    trees = fitted(kind(), training_set(x, x % 2), counts=1 - x % 2)
    assert not trees.predict(x[:, None]).any()


def test_a_forest_draws_units_whole():
    x = np.arange(200.0)[:, None]
    trees = fitted(Forest(n_trees=5), training_set(x, x[:, 0], units=np.arange(200) // 4))
    for tree in range(5):
        drawn = (trees.predict(x, range(tree, tree + 1)) == x).reshape(50, 4).sum(axis=1)
        assert set(drawn) == {0, 4}


@pytest.mark.parametrize(
    ("kind", "peer"),
    [(Forest, ensemble.RandomForestRegressor), (ExtraTrees, ensemble.ExtraTreesRegressor)],
)
def test_as_accurate_as_scikit_learn(kind, peer):
    x, y = make_friedman1(5000, noise=1, random_state=0)
    ours = fitted(kind(max_features=0.5), training_set(x[:1000], y[:1000])).predict(x[1000:])[:, 0]
    theirs = peer(max_features=0.5, random_state=0).fit(x[:1000], y[:1000]).predict(x[1000:])
    assert np.std(ours - y[1000:]) < 1.02 * np.std(theirs - y[1000:])


def test_a_tree_does_not_depend_on_what_its_thread_grew_before():
    rng = np.random.default_rng(0)
    x = np.c_[rng.integers(0, 6, (20_000, 15)), rng.random(20_000)]
    y, learner = rng.integers(0, 2, 20_000), Tree(max_features=3)
    used = training_set(x, y, classes=2)
    fitted(Tree(), used)
    fresh = fitted(learner, training_set(x, y, classes=2))
    np.testing.assert_array_equal(fitted(learner, used).words, fresh.words)
