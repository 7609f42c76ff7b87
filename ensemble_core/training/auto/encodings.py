"""The usual candidates again, given scores of text or encodings of combined categories."""

import math
from dataclasses import replace

import numpy as np

from ensemble_core.features.training_set import TrainingSet, columns_of
from ensemble_core.learners.encoded.learner import Encoded
from ensemble_core.training.auto.candidate import Candidate, width_of

COMBINED_ROWS = 300_000  # Beyond this, the encodings of combinations take too much memory.


def _encoded(usual: Candidate, name: str, gain: float, cost: float, **parts: bool) -> Candidate:
    learner = Encoded(learner=usual.learner.learner, name=name, base=usual.learner, **parts)
    return replace(
        usual, learner=learner, gain=gain, cost=cost, least_share=max(usual.least_share, 0.5)
    )


def with_text(data: TrainingSet, usual: dict[str, Candidate]) -> list[Candidate]:
    letters = len(data.features) - width_of(data)
    if not letters:
        return []
    scoring = 0.01 + min(4e-7 * data.rows * letters, 2) * max(1, data.n_classes / 4)
    # Without the common words, a base sees about one feature for each column.
    narrowing = (len(columns_of(data.features)) + 30) / (width_of(data) + 30)
    # Each has its base, its gain, and whether it also sees the common words.
    forms = {
        "boosting_text": ("boosting", 0.25, True),
        "boosting_smooth_text": ("boosting_made", 0.05, False),
        "ridge_text": ("ridge", 0.15, False),
        "kernel_text": ("kernel", 0.04, False),
        "mlp_text": ("mlp", 0.02, False),
        "extra_trees_text": ("extra_trees", 0.015, True),
    }
    made, combines = usual["boosting_made"], data.rows < COMBINED_ROWS
    cost = scoring + made.cost + combines * _combining_cost(data)
    everything = _encoded(made, "boosting_made_text", 0.12, cost, text=True, combinations=combines)
    return [everything] + [
        _encoded(
            usual[base],
            name,
            gain,
            scoring + usual[base].cost * (1 if words else math.sqrt(narrowing)),
            text=True,
            words=words,
        )
        for name, (base, gain, words) in forms.items()
    ]


def with_combinations(data: TrainingSet, usual: dict[str, Candidate]) -> list[Candidate]:
    """They gain most where several categories have too many levels for trees to split on."""
    levels = np.sort(data.levels[data.levels > 0])[::-1]
    if len(levels) < 2 or levels[0] * levels[1] < 200 or not 1000 < data.rows < COMBINED_ROWS:
        return []
    gain, cost = 0.1 if levels[1] > 100 else 0.005, _combining_cost(data)
    forms = {
        "boosting_shallow": gain,
        "boosting_smooth": gain / 5,
        "ridge": gain / 10,
        "additive": gain / 10,
    }
    return [
        _encoded(usual[base], f"{base}_combined", gain, cost + usual[base].cost, combinations=True)
        for base, gain in forms.items()
        if base in usual
    ]


def _combining_cost(data: TrainingSet) -> float:
    return 0.05 + 1.5e-5 * data.rows
