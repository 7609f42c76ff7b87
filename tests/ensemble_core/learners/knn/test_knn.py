"""Nearest neighbours, against scikit-learn."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.shared.embedding_train import make_embedding
from tests.ensemble_core.learners.sets import fit, training_set


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def as_knn_sees(data, predictor):
    embedding = make_embedding(data, np.arange(3), knots=65, number_width=1, level_width=16)
    return np.rint(embedding.vectors(embedding.places(data.x), predictor.table)).astype(float)


@pytest.mark.parametrize("weighting", ["distance", "uniform"])
def test_neighbours_match_scikit_learn(rng, weighting):
    x, y = rng.lognormal(size=(400, 3)), rng.integers(3, size=400)
    learner, counts = Knn(neighbours=7, weighting=weighting), np.arange(400) < 300
    values, classes = (fit(learner, training_set(x, y, n), counts) for n in (0, 3))
    points = as_knn_sees(training_set(x, y), values)

    peer = KNeighborsRegressor(7, weights=weighting).fit(points[:300], y[:300])
    assert values.predict(x[300:])[:, 0] == pytest.approx(peer.predict(points[300:]), abs=1e-5)
    peer = KNeighborsClassifier(7, weights=weighting).fit(points[:300], y[:300])
    smoothed = (7 * peer.predict_proba(points[300:]) + np.bincount(y[:300]) / 300) / 8
    assert classes.predict(x[300:]) == pytest.approx(smoothed, abs=1e-4)


def test_folds_of_a_large_table_share_a_bounded_set_of_neighbours(rng):
    data = training_set(rng.normal(size=5000), rng.normal(size=5000))
    parts = [fit(Knn(max_rows=400), data, np.arange(5000) % 5 != fold) for fold in range(5)]
    joined = type(parts[0]).join(parts)
    assert (np.count_nonzero(joined.weights, axis=1) == 400).all() and len(joined.rows) < 560
