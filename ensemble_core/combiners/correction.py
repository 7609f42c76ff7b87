"""A small booster that learns where a regression's blend errs."""

import math
from dataclasses import replace

import numpy as np

from ensemble_core.combiners.fitted import Blend, CorrectedBlend, correction_inputs
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.features.training_set import Feature
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.validation.sampling import at_most

MOST_CELLS = 1_000_000
BOOSTER = Boosting(learning_rate=0.03, leaves=16, min_leaf=40, random_thresholds=True)
MOST_ROUNDS = 200


def corrected(blend: Blend, matrix: HeldOutMatrix, seed: int, deadline: float) -> CorrectedBlend:
    """Fit a booster to the blend's errors, from the features and the members' disagreement."""
    data = matrix.data
    matrix = matrix.take(at_most(len(matrix.rows), MOST_CELLS // (len(data.features) + 10)))
    blended = matrix.combined(blend)
    x = correction_inputs(
        list(matrix.predictions[list(blend.members)]), blended, data.x[matrix.rows]
    )
    added = (Feature(str(j), "") for j in range(len(data.features), x.shape[1]))
    errors = replace(
        data,
        x=x,
        y=matrix.y - blended[:, 0],
        weight=matrix.weight / matrix.weight.mean(),
        units=data.units[matrix.rows],
        features=(*data.features, *added),
    )
    # More independent rows support more rounds.
    rounds = min(round(2 * math.sqrt(len(np.unique(errors.units)))), MOST_ROUNDS)
    fit = BOOSTER.with_rounds(rounds).fit(errors, Sample(np.ones(len(x)), seed, deadline=deadline))
    return CorrectedBlend(blend.members, blend.weights, correction=fit.predictor)
