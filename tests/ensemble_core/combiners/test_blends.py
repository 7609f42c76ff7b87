from dataclasses import replace

import numpy as np
import pytest

from ensemble_core.combiners.blends import best_weights
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.scoring.scorer import Scorer
from tests.ensemble_core.learners.sets import training_set

RMSE = Scorer("rmse", n_classes=0, positive=0, by_majority=False)


def weights(errors, units=None):
    rows = np.arange(errors.shape[1])
    data = training_set(rows, np.zeros(len(rows)))
    data = data if units is None else replace(data, units=units)
    return best_weights(HeldOutMatrix(data, rows, errors[..., None]), RMSE)


def test_weights_are_shrunk_only_when_rows_are_few():
    errors = np.array([[1.0, -1], [1.2, -1.2]])
    assert weights(np.tile(errors, 10))[1] > 0.3
    assert weights(np.tile(errors, 5000)) == pytest.approx([1, 0])


def test_one_odd_group_does_not_set_the_weights():
    units = np.repeat(np.arange(10), 200)
    errors = np.array([np.where(units == 0, 12, 0.5), np.ones(2000)])
    assert weights(errors)[0] < 0.01 and weights(errors, units)[0] > 0.15
