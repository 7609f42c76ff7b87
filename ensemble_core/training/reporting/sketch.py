"""The members' fits and the ensemble's over a grid, for a model that can be drawn."""

from itertools import islice

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.ensemble import Ensemble
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.report import Sketch
from ensemble_core.training.planning.goal import Goal
from ensemble_core.validation.sampling import at_most

STEPS = {1: 100, 2: 24}
MOST_MEMBERS = 25
MOST_POINTS = 200


def sketch(data: TrainingSet, goal: Goal, ensemble: Ensemble) -> Sketch | None:
    scale, positive = goal.scale, goal.scorer.positive
    if scale.exposure is not None or scale.passed:
        return None
    steps = STEPS.get(len(data.features))
    if steps is None or data.n_classes > 2 or any(feature.levels for feature in data.features):
        return None
    rows = np.flatnonzero(~np.isnan(data.x).any(1))
    if not len(rows):
        return None
    along = np.linspace(0, 1, steps)
    axes = [values.min() * (1 - along) + values.max() * along for values in data.x[rows].T]
    grid = np.stack([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")], axis=1)
    shown = rows[at_most(len(rows), MOST_POINTS)]
    target = data.y[shown] == positive if data.n_classes else goal.y[shown]
    digits = 3 - int(np.floor(np.log10(np.ptp(goal.y))))

    def drawn(outputs: Floats) -> list[float]:
        values: list[float] = scale.to_target(outputs, None)[:, positive].round(digits).tolist()
        return values

    return Sketch(
        columns=[feature.column for feature in data.features],
        axes=[axis.tolist() for axis in axes],
        ensemble=drawn(ensemble.outputs(grid)),
        members=[drawn(each) for each in islice(ensemble.each(grid), MOST_MEMBERS)],
        points=np.column_stack([data.x[shown], target]).tolist(),
    )
