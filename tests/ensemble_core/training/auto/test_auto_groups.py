import numpy as np
import pytest

from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.auto.groups import group_candidates


@pytest.mark.parametrize(
    ("groups", "size", "penalties"), [(20, 40, [120, 800]), (800, 1, []), (2000, 5, [])]
)
def test_few_large_groups_get_penalties_that_count_groups(groups, size, penalties):
    units = np.repeat(np.arange(groups), size)
    ones = np.ones(len(units))
    data = TrainingSet(ones[:, None], ones, ones, units, (Feature("x", "x"),), 0)
    found = group_candidates(data, [Candidate(Ridge(name="ridge"), 0.03, 0.01)])
    assert [each.learner.alpha for each in found] == penalties
