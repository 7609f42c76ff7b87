"""Choose which derived features to add.

A useless one costs accuracy, so most must explain the residuals of a short pilot fit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeVar

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.booster import (
    BoosterInputs,
    DerivedInput,
    boost,
    quantile_edges,
)
from ensemble_core.learners.boosting.derived_features import (
    Combination,
    Group,
    NumericFeatures,
    OutOfFoldEncoder,
    cells_of,
)
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.shared.bins_jit import MAX_EDGES

_PILOT_PARAMETERS = {
    "num_leaves": 8,
    "learning_rate": 0.3,
    "feature_fraction": 0.7,
    "lambda_l2": 1,
    "max_bin": 63,
}
_PILOT_ROUNDS = 12
_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES = 2000, 20_000, 2_000_000
_SMALL_CELL = 10.0  # A cell with fewer rows than this counts for much less.

Candidate = TypeVar("Candidate")

# This many of the strongest features are tried alone, in pairs, and projected together.
_TRIED_ALONE, _TRIED_IN_PAIRS, _PROJECTED = 20, 8, 64
_MOST_ENCODINGS, _MOST_COMBINATIONS = 8, 15
_ENCODING_EVIDENCE, _COMBINATION_EVIDENCE = 5.0, 0.0  # These are z-scores.
_FEW_VALUES = 4  # Splits alone tell this many values apart.
_MANY_NUMBERS = 12  # With fewer numeric features, pairs do better than projections.
_EVIDENCE_BINS = 16


@dataclass(frozen=True)
class Pilot:
    """A short first fit, which ranks the features and shows what trees fail to learn."""

    rows: Indices
    x: Floats  # It holds only `rows`.
    ranked: Indices  # These are the usable features, strongest first.
    targets: Floats  # They come from `Objective.targets`.
    residuals: Floats  # They are laid out like `targets`, and weighted.

    def evidence(self, cells: Indices) -> float:
        """Return a z-score for whether rows that share a cell have similar residuals.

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


def run_pilot(base: BoosterInputs, objective: Objective, sample: Sample) -> Pilot:
    data, width = base.data, max(len(base.features), 10 * len(objective.start))
    size = np.clip(_MOST_VALUES // width, _FEWEST_ROWS, _MOST_ROWS)
    rows = np.sort(np.random.default_rng(sample.seed).permutation(base.rows)[:size])
    weight = data.weight[rows] * sample.counts[rows]
    inputs = BoosterInputs(data, rows, base.features)
    boosted = boost(inputs, objective, sample, _PILOT_PARAMETERS, _PILOT_ROUNDS)

    targets = objective.targets(data.y[rows])
    residuals = targets - objective.fitted_targets(boosted.predict(rows))
    residuals -= np.average(residuals, axis=1, weights=weight, keepdims=True)
    gains = boosted.booster.feature_importance("gain")
    ranked = base.features[np.argsort(-gains, kind="stable")]
    # A feature derived from a monotone one would get round its constraint.
    ranked = ranked[[not data.features[each].monotone for each in ranked]]
    return Pilot(rows, data.x[rows], ranked, targets, residuals * weight)


def with_derived_features(
    base: BoosterInputs, objective: Objective, sample: Sample, search: bool
) -> BoosterInputs:
    """Add derived features. Without `search`, only encode categories with more levels than bins."""
    features, derived = base.data.features, []
    groups: list[Group] = [(each,) for each in base.features if features[each].levels > MAX_EDGES]
    if search:
        pilot = run_pilot(base, objective, sample)
        groups += [each for each in _worth_encoding(base, pilot) if each not in groups]
        derived += _combined_numbers(base, pilot)
    if groups:
        encoder = OutOfFoldEncoder(base, objective, sample)
        derived += [each for group in groups for each in encoder.encode(group)]
    return replace(base, derived=derived)


def _worth_encoding(inputs: BoosterInputs, pilot: Pilot) -> list[Group]:
    """Choose among categories, numbers whose values repeat, and pairs of categories."""
    data = inputs.data

    def evidence(group: Group) -> float:
        return pilot.evidence(cells_of(data, group, pilot.rows)[1])

    alone = [
        (feature,)
        for feature in pilot.ranked[:_TRIED_ALONE]
        if _FEW_VALUES < len(np.unique(pilot.x[:, feature])) <= MAX_EDGES
    ]
    categories = [feature for feature in pilot.ranked if data.features[feature].levels]
    pairs = list(combinations(categories[:_TRIED_IN_PAIRS], 2))
    most = max(_MOST_ENCODINGS // len(pilot.targets), 1)
    return [
        *_best(alone, evidence, most, _ENCODING_EVIDENCE),
        *_best(pairs, evidence, most, _ENCODING_EVIDENCE),
    ]


@np.errstate(all="ignore")  # A result that overflows or is NaN is binned like any other.
def _combined_numbers(inputs: BoosterInputs, pilot: Pilot) -> list[DerivedInput]:
    def evidence(combination: Combination) -> float:
        values = combination.values
        return pilot.evidence(np.searchsorted(quantile_edges(values, _EVIDENCE_BINS), values))

    features = [each for each in pilot.ranked if not inputs.data.features[each].levels]
    numbers = NumericFeatures(pilot.x, features[:_PROJECTED])
    pairs = combinations(range(min(len(features), _TRIED_IN_PAIRS)), 2)
    candidates = [each for pair in pairs for each in numbers.of_pair(*pair)]
    chosen = _best(candidates, evidence, _MOST_COMBINATIONS, _COMBINATION_EVIDENCE)
    if len(features) >= _MANY_NUMBERS:
        chosen += numbers.projections(pilot.targets)
    return [each.as_input() for each in chosen]


def _best(
    candidates: Sequence[Candidate], evidence: Callable[[Candidate], float], most: int, least: float
) -> list[Candidate]:
    scores = np.array([evidence(each) for each in candidates])
    return [candidates[i] for i in np.argsort(-scores, kind="stable")[:most] if scores[i] > least]
