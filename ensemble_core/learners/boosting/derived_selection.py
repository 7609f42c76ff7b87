"""Which features to make. A useless one costs accuracy, so most must explain a pilot's errors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ensemble_core.learners.boosting.combinations import Combination, Numbers
from ensemble_core.learners.boosting.encodings import Encoder, Group, cells_of
from ensemble_core.learners.boosting.inputs import Inputs, Made, quantile_edges
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.boosting.pilot import Pilot, run_pilot
from ensemble_core.learners.shared.bins import MAX_EDGES

if TYPE_CHECKING:
    from ensemble_core.learners.base import Sample

Candidate = TypeVar("Candidate")

# Of the strongest features, how many are tried alone, in pairs, and projected together.
_TRIED_ALONE, _TRIED_IN_PAIRS, _PROJECTED = 20, 8, 64
_MOST_ENCODINGS, _MOST_COMBINATIONS = 8, 15
_ENCODING_EVIDENCE, _COMBINATION_EVIDENCE = 5.0, 0.0  # z-scores
_FEW_VALUES = 4  # splits alone tell this many apart
_MANY_NUMBERS = 12  # pairs serve fewer better than projections do
_JUDGED_BINS = 16


def with_made_features(
    plain: Inputs, objective: Objective, sample: "Sample", search: bool
) -> Inputs:
    """A category with more levels than bins is encoded even without a search."""
    features, made = plain.data.features, []
    groups: list[Group] = [(each,) for each in plain.features if features[each].levels > MAX_EDGES]
    if search:
        pilot = run_pilot(plain, objective, sample)
        groups += [each for each in _worth_encoding(plain, pilot) if each not in groups]
        made += _combined_numbers(plain, pilot)
    if groups:
        encoder = Encoder(plain, objective, sample)
        made += [each for group in groups for each in encoder.encode(group)]
    return replace(plain, made=made)


def _worth_encoding(inputs: Inputs, pilot: Pilot) -> list[Group]:
    """Categories, numbers whose values repeat, and pairs of categories."""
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


@np.errstate(all="ignore")  # a result that overflows, or has no value, is binned like any other
def _combined_numbers(inputs: Inputs, pilot: Pilot) -> list[Made]:
    def evidence(combination: Combination) -> float:
        values = combination.values
        return pilot.evidence(np.searchsorted(quantile_edges(values, _JUDGED_BINS), values))

    features = [each for each in pilot.ranked if not inputs.data.features[each].levels]
    numbers = Numbers(pilot.x, features[:_PROJECTED])
    pairs = combinations(range(min(len(features), _TRIED_IN_PAIRS)), 2)
    candidates = [each for pair in pairs for each in numbers.of_pair(*pair)]
    chosen = _best(candidates, evidence, _MOST_COMBINATIONS, _COMBINATION_EVIDENCE)
    if len(features) >= _MANY_NUMBERS:
        chosen += numbers.projections(pilot.targets)
    return [each.made() for each in chosen]


def _best(
    candidates: Sequence[Candidate], evidence: Callable[[Candidate], float], most: int, least: float
) -> list[Candidate]:
    scores = np.array([evidence(each) for each in candidates])
    return [candidates[i] for i in np.argsort(-scores, kind="stable")[:most] if scores[i] > least]
