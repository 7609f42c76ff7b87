"""A short first fit, which shows the strongest features and what trees fail to get from them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.boosting.inputs import Inputs
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.boosting.rounds import boost

if TYPE_CHECKING:
    from ensemble_core.learners.base import Sample

_PARAMETERS = {
    "num_leaves": 8,
    "learning_rate": 0.3,
    "feature_fraction": 0.7,
    "lambda_l2": 1,
    "max_bin": 63,
}
_ROUNDS = 12
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 2000, 20_000, 2_000_000
_SMALL_CELL = 10.0  # rows; smaller cells count for less


@dataclass(frozen=True)
class Pilot:
    rows: Indices
    x: Floats  # of those rows
    ranked: Indices  # the usable features, strongest first
    targets: Floats  # as from `Objective.targets`
    residuals: Floats  # likewise, but weighted

    def evidence(self, cells: Indices) -> float:
        """A z-score for whether rows that share a cell have residuals alike.

        It sums products over the pairs of rows in each cell, which is about 0 by chance however
        many cells there are, so groupings of any size can be compared.
        """
        sizes = np.bincount(cells) + _SMALL_CELL
        products = variance = 0.0
        for residuals in self.residuals:
            squared = residuals * residuals
            sums, squares, fourths = (
                np.bincount(cells, v) for v in (residuals, squared, squared**2)
            )
            products += np.sum((sums**2 - squares) / sizes)
            variance += 2 * np.sum((squares**2 - fourths) / sizes**2)
        return products / variance**0.5 if variance > 0 else 0.0


def run_pilot(plain: Inputs, objective: Objective, sample: "Sample") -> Pilot:
    data, width = plain.data, max(len(plain.features), 10 * len(objective.start))
    size = np.clip(_MOST_VALUES // width, _FEWEST_ROWS, _MOST_ROWS)
    rows = np.sort(np.random.default_rng(sample.seed).permutation(plain.rows)[:size])
    weight = data.weight[rows] * sample.counts[rows]
    boosted = boost(Inputs(data, rows, plain.features), objective, sample, _PARAMETERS, _ROUNDS)

    targets = objective.targets(data.y[rows])
    residuals = targets - objective.fitted_targets(boosted.predict(rows))
    residuals -= np.average(residuals, axis=1, weights=weight, keepdims=True)
    gains = boosted.booster.feature_importance("gain")
    ranked = plain.features[np.argsort(-gains, kind="stable")]
    return Pilot(rows, data.x[rows], ranked, targets, residuals * weight)
