"""Which features to make."""

from itertools import combinations

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.bins import find_edges, pad_edges
from ensemble_core.boosting.encodings import Encoder
from ensemble_core.boosting.inputs import Inputs, Made
from ensemble_core.boosting.objectives import Objective
from ensemble_core.boosting.rounds import Stopping, boost
from ensemble_core.kernels.made import LINEAR, PRODUCT, RATIO
from ensemble_core.predictors.made import Recipes

_PILOT_ROWS = 10_000


def make_features(
    plain: Inputs, objective: Objective, weight: Floats, seed: int, threads: int, rich: bool
) -> list[Made]:
    data, rng = plain.data, np.random.default_rng(seed)
    encoder = Encoder(data, plain.rows, weight, rng)
    made = [m for f in plain.features if data.features[f].levels > 8 for m in encoder.category(f)]
    if not rich:
        return made
    rows = np.sort(rng.permutation(plain.rows)[:_PILOT_ROWS])
    parameters = {
        "num_leaves": 16,
        "learning_rate": 0.3,
        "feature_fraction": 0.7,
        "lambda_l2": 1,
        "num_threads": threads,
        "seed": seed,
    }
    pilot = boost(
        Inputs(data, rows, plain.features),
        objective,
        weight,
        rows[:0],
        parameters,
        Stopping(max(2, 15 // len(objective.start))),
    ).booster
    ranked = plain.features[np.argsort(-pilot.feature_importance("gain"), kind="stable")]
    categories = [f for f in ranked if data.features[f].levels][:6]
    numbers = [f for f in ranked if not data.features[f].levels][:6]
    for a, b in combinations(categories, 2):
        made += encoder.pair(a, b)
    with np.errstate(all="ignore"):
        for a, b in combinations(numbers, 2):
            u, v = data.x[rows, a], data.x[rows, b]
            made.append(_computed([RATIO, a, b, 0, 0], u / v))
            made.append(_computed([PRODUCT, a, b, 0, 0], u * v))
            for sign in (1, -1):
                made.append(
                    _computed(
                        [LINEAR, 0, 0, 2, 1], u + sign * v, np.array([[a, 0, 1.0], [b, 0, sign]])
                    )
                )
    return made


def _computed(head: list[int], values: Floats, terms: Floats = np.empty((0, 3))) -> Made:
    edges = pad_edges([find_edges(values)]).astype(np.float32)
    return Made(Recipes(np.array([head]), terms=terms, edges=edges))
