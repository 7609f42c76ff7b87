"""Why an average beats its members: mean member error = ensemble error + spread."""

from collections.abc import Sequence

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.report import Spread
from ensemble_core.scoring.metrics import as_outputs, squared_distance
from ensemble_core.threads import blocks

CELLS_AT_ONCE = 1_000_000


def _errors(data: TrainingSet, rows: Indices, predictions: Floats) -> Floats:
    errors = np.empty(len(rows))
    for block in blocks(len(rows), CELLS_AT_ONCE // data.outputs + 1):
        actual = as_outputs(data.y[rows[block]], data.n_classes)
        errors[block] = squared_distance(predictions[block], actual)
    return errors


def spread_between(
    data: TrainingSet, rows: Indices, member_errors: Floats, ensemble: Floats
) -> Spread:
    weight = data.weight[rows]
    errors = _errors(data, rows, ensemble)
    members, together = (float(np.average(e, weights=weight)) for e in (member_errors, errors))
    return Spread(
        mean_member_error=members, ensemble_error=together, spread=max(members - together, 0)
    )


def blend_spread(
    data: TrainingSet, rows: Indices, predictions: Sequence[Floats], weights: Sequence[float]
) -> Spread:
    member_errors, ensemble = np.zeros(len(rows)), np.zeros_like(predictions[0])
    for each, weight in zip(predictions, weights, strict=True):
        member_errors += weight * _errors(data, rows, each)
        ensemble += weight * each
    return spread_between(data, rows, member_errors, ensemble)
