"""Fitting intervals and sets to held-out errors."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.trees.learner import Forest
from ensemble_core.model.conformal import Intervals, Sets
from ensemble_core.threads import parallel_map
from ensemble_core.validation.sampling import at_most, fold_numbers

MOST_SCORES = 5000
FEWEST_TO_ADAPT = 100
# No interval is narrower than this share of the typical error makes it.
LEAST_SCALE = 0.1


def fit_intervals(data: TrainingSet, rows: Indices, predicted: Floats, threads: int) -> Intervals:
    chosen = at_most(len(rows), MOST_SCORES)
    rows, predicted = rows[chosen], predicted[chosen]
    errors = np.abs(data.y[rows] - predicted[:, 0])
    half = fold_numbers(data.units[rows], None, 2, seed=0)
    if len(rows) < FEWEST_TO_ADAPT or not errors.any() or not half.any():
        return Intervals(np.sort(errors), None, 1.0)
    x = np.hstack([data.x[rows], predicted])
    features = (*data.features, Feature("prediction", ""))
    sizes = TrainingSet(x, errors, np.ones(len(x)), data.units[rows], features, 0)
    forest = Forest(n_trees=8, min_leaf=max(15, len(x) // 150), max_features=0.5)
    halves = parallel_map(
        lambda h: forest.fit(sizes, Sample((half != h).astype(np.float64), h)).predictor,
        (0, 1),
        threads,
    )
    guess = np.where(half == 0, *(each.predict(x)[:, 0] for each in halves))
    least = LEAST_SCALE * float(errors.mean())
    return Intervals(np.sort(errors / (guess + least)), halves[0].join(halves), least)


def fit_sets(data: TrainingSet, rows: Indices, predicted: Floats) -> Sets:
    y = data.y[rows]
    scores = (1 - predicted[y == c, c] for c in range(data.n_classes))
    return Sets(tuple(np.sort(each[at_most(len(each), MOST_SCORES)]) for each in scores))
