"""What `auto` also tries for new groups, when there are few groups and each has many rows.

Such rows are not independent. Ridge chooses its penalty by their count, so it learns to recognise
the groups that it saw, which says nothing of a new one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.training.auto.candidate import Candidate

# With fewer rows in a typical row's group, or with more groups, the usual penalty does as well.
FEWEST_ROWS, MOST_GROUPS = 4, 1000
PENALTIES = {"ridge_strong": 3, "ridge_stronger": 20}  # They are for each row of a group.


def group_candidates(data: TrainingSet, usual: Sequence[Candidate]) -> list[Candidate]:
    size = float(np.median(np.bincount(data.units)[data.units]))
    if size < FEWEST_ROWS or data.rows / size > MOST_GROUPS:
        return []
    # A logistic loss curves about a quarter as much as a squared one.
    scale = size / 4 if data.n_classes else size
    ridge = next(each for each in usual if each.learner.name == "ridge")
    return [
        replace(ridge, learner=Ridge(name=name, alpha=penalty * scale))
        for name, penalty in PENALTIES.items()
    ]
