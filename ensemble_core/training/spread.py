"""Why an average beats its members: mean member error = ensemble error + spread."""

from collections.abc import Sequence

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.report import Spread
from ensemble_core.scoring.metrics import as_outputs, squared_distance


def spread_between(
    data: TrainingSet, rows: Indices, member_errors: Floats, ensemble: Floats
) -> Spread:
    weight = data.weight[rows]
    errors = squared_distance(ensemble, as_outputs(data.y[rows], data.n_classes))
    members, together = (float(np.average(e, weights=weight)) for e in (member_errors, errors))
    return Spread(
        mean_member_error=members, ensemble_error=together, spread=max(members - together, 0)
    )


def blend_spread(
    data: TrainingSet, rows: Indices, predictions: Sequence[Floats], weights: Sequence[float]
) -> Spread:
    actual = as_outputs(data.y[rows], data.n_classes)
    member_errors, ensemble = np.zeros(len(rows)), np.zeros_like(actual)
    for each, weight in zip(predictions, weights, strict=True):
        member_errors += weight * squared_distance(each, actual)
        ensemble += weight * each
    return spread_between(data, rows, member_errors, ensemble)
