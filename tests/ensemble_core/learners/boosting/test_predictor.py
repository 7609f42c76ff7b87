import joblib
import numpy as np
import pytest

from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.boosting.predictor import BoostedTrees
from ensemble_core.stored import from_stored, to_stored
from tests.ensemble_core.learners.boosting.sets import (
    awkward_rows,
    everything,
    mixed_set,
    training_set,
    watching,
)


@pytest.fixture(scope="module", params=[0, 2, 4])
def folds(request):
    """Copies of different lengths with different derived features, and rows to predict."""
    data = mixed_set(n_classes=request.param)
    parts = [
        Boosting(rounds=rounds, leaves=8, made_features=True).fit(data, watching(data, i)).predictor
        for i, rounds in enumerate([300, 3, 20])
    ]
    return parts, awkward_rows(data, parts[0].edges, 600)


def test_a_row_is_the_same_to_the_last_bit_in_any_batch(folds):
    parts, x = folds
    joined = BoostedTrees.join(parts)
    whole = joined.predict(x)
    assert np.isfinite(whole).all()
    for size in (1, 7, 40, 257):
        batches = [joined.predict(x[start : start + size]) for start in range(0, len(x), size)]
        np.testing.assert_array_equal(np.vstack(batches), whole)
    assert joined.predict(x[:0]).shape == (0, whole.shape[1])


def test_joined_copies_keep_their_own_answers(folds):
    parts, x = folds
    joined = BoostedTrees.join([parts[0], BoostedTrees.join(parts[1:])])
    each = [part.predict(x) for part in parts]
    assert joined.copies == 3
    for copy, expected in enumerate(each):
        np.testing.assert_array_equal(joined.predict(x, range(copy, copy + 1)), expected)
    np.testing.assert_allclose(joined.predict(x), np.mean(each, axis=0), atol=1e-12)
    np.testing.assert_allclose(joined.predict(x, range(1, 3)), np.mean(each[1:], 0), atol=1e-12)


def test_shortening_applies_to_each_copy(folds):
    parts, x = folds
    expected = BoostedTrees.join([parts[0].shortened(10), parts[1], parts[2].shortened(10)])
    found = BoostedTrees.join(parts).shortened(10)
    np.testing.assert_array_equal(found.predict(x), expected.predict(x))


def test_opens_from_a_memory_map(folds, tmp_path):
    parts, x = folds
    joined = BoostedTrees.join(parts)
    joblib.dump(to_stored(joined), tmp_path / "model")
    opened = from_stored(joblib.load(tmp_path / "model", mmap_mode="c"))
    np.testing.assert_array_equal(opened.predict(x), joined.predict(x))


def test_copies_may_differ_in_their_link():
    x = np.linspace(0, 3, 200)[:, None]
    data = training_set(x, np.append(-1, np.exp(x[1:, 0])))
    learner = Boosting(rounds=50, log_scale=True)
    parts = [learner.fit(data, watching(data, part)).predictor for part in (0, 1)]
    assert parts[0].contents[0, 3] != parts[1].contents[0, 3]
    expected = (parts[0].predict(data.x) + parts[1].predict(data.x)) / 2
    np.testing.assert_allclose(BoostedTrees.join(parts).predict(data.x), expected)


def test_a_tree_of_31_leaves_takes_245_bytes():
    data = mixed_set(2000)
    trees = Boosting(rounds=10, min_leaf=1).fit(data, everything(data)).predictor
    assert trees.nodes.nbytes + trees.sizes.nbytes == 2450


def test_warming_compiles_the_only_signature_in_use(folds):
    from ensemble_core.learners.boosting.predict_jit import predict_boosted

    parts, x = folds
    BoostedTrees.warm()
    BoostedTrees.join(parts).shortened(5).predict(x)
    assert len(predict_boosted.signatures) == 1
