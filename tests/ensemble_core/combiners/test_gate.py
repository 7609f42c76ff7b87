import numpy as np
import pytest

from ensemble_core.combiners.gate import fit_gate
from ensemble_core.learners.base import Sample
from tests.ensemble_core.learners.sets import training_set

ROWS = 2000


def gate_weights(x, y, predictions, classes=0, counts=None):
    data = training_set(x, y, classes)
    counts = np.ones(len(y)) if counts is None else counts
    return fit_gate(data, Sample(counts, 0), predictions).predict(data.x)


@pytest.mark.parametrize("classes", [0, 2])
def test_each_member_counts_where_it_is_good(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 4))
    good = np.array([x[:, 2] > 0, x[:, 2] <= 0])[:, :, None]
    if classes:
        y = rng.integers(2, size=ROWS)
        predictions = np.where(good, 0.05 + 0.9 * np.eye(2)[y], 0.5)
    else:
        y = rng.normal(size=ROWS)
        predictions = y[:, None] + rng.normal(size=(2, ROWS, 1)) * ~good
    weights = gate_weights(x, y, predictions, classes)
    assert weights.sum(axis=1) == pytest.approx(1)
    assert weights[good[:, :, 0].T].mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_on_noise_it_keeps_to_the_best_fixed_weights(seed):
    rng = np.random.default_rng(seed)
    y = rng.normal(size=ROWS)
    predictions = y + rng.normal(size=(2, ROWS)) * [[1], [2]]
    weights = gate_weights(rng.normal(size=(ROWS, 10)), y, predictions[:, :, None])
    assert np.abs(weights[:, 0] - 0.8).mean() < 0.05


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_rows_outside_the_sample_are_not_read(rows):
    x, counts = np.arange(40.0), (np.arange(40) < rows) * 1.0
    predictions = np.where(counts, [x, x + 1], np.nan)[:, :, None]
    assert gate_weights(x, x, predictions, counts=counts)[:, 0].min() > 0.8
