"""Intervals and sets that hold the truth as often as asked, from cross-fitted errors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.errors import InputError, Notice
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.trees.learner import Forest
from ensemble_core.report import Label
from ensemble_core.stored import Stored
from ensemble_core.threads import parallel_map
from ensemble_core.validation.sampling import at_most, fold_numbers

MOST_SCORES = 5000
FEWEST_TO_ADAPT = 100
# No interval is narrower than this share of the typical error makes it.
LEAST_DOUBT = 0.1


def _quantile(scores: Floats, coverage: float) -> float:
    """Infinite when the sorted scores are too few to promise this coverage."""
    rank = math.ceil((len(scores) + 1) * coverage - 1e-9)
    return float(scores[max(rank, 1) - 1]) if max(rank, 1) <= len(scores) else math.inf


def _too_few(rows: int, coverage: float, whose: str = "") -> InputError:
    limit = math.floor(1e5 * rows / (rows + 1)) / 1e5
    return InputError(
        f"A coverage of {coverage:g} is more than {rows:,} held-out rows{whose} can support;"
        f" the limit is {limit:g}."
    )


@dataclass(frozen=True)
class Intervals(Stored):
    """Errors are measured against a small forest's guess of their size, so that widths adapt."""

    kind: ClassVar[str] = "intervals"

    scores: Floats
    doubt: Predictor | None
    least_doubt: float

    @classmethod
    def fit(cls, data: TrainingSet, rows: Indices, predicted: Floats, threads: int) -> Self:
        chosen = at_most(len(rows), MOST_SCORES)
        rows, predicted = rows[chosen], predicted[chosen]
        errors = np.abs(data.y[rows] - predicted[:, 0])
        half = fold_numbers(data.units[rows], None, 2, seed=0)
        if len(rows) < FEWEST_TO_ADAPT or not errors.any() or not half.any():
            return cls(np.sort(errors), None, 1.0)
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
        least = LEAST_DOUBT * float(errors.mean())
        return cls(np.sort(errors / (guess + least)), halves[0].join(halves), least)

    def around(self, x: Floats, predicted: Floats, coverage: float) -> Floats:
        quantile = _quantile(self.scores, coverage)
        if math.isinf(quantile):
            raise _too_few(len(self.scores), coverage)
        guess = 0.0 if self.doubt is None else self.doubt.predict(np.hstack([x, predicted]))
        return predicted + quantile * (guess + self.least_doubt) * np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Sets(Stored):
    """Each class has its own bar, so that a rare class is covered as often as a common one."""

    kind: ClassVar[str] = "sets"

    scores: tuple[Floats, ...]

    @classmethod
    def fit(cls, data: TrainingSet, rows: Indices, predicted: Floats) -> Self:
        y = data.y[rows]
        doubts = (1 - predicted[y == c, c] for c in range(data.n_classes))
        return cls(tuple(np.sort(each[at_most(len(each), MOST_SCORES)]) for each in doubts))

    def holding(
        self, probabilities: Floats, coverage: float, classes: Sequence[Label]
    ) -> tuple[Mask, list[Notice]]:
        bars = np.array([_quantile(scores, coverage) for scores in self.scores])
        if np.isfinite(bars).sum() < 2:
            second = int(np.argsort([len(scores) for scores in self.scores])[-2])
            raise _too_few(len(self.scores[second]), coverage, f" of class '{classes[second]}'")
        notices = [
            Notice(
                "class_always_in_set",
                f"'{classes[c]}' had too few rows to be ruled out at this coverage.",
            )
            for c in np.flatnonzero(np.isinf(bars)).tolist()
        ]
        held: Mask = 1 - probabilities <= bars
        empty = np.flatnonzero(~held.any(1))
        held[empty, probabilities[empty].argmax(1)] = True
        return held, notices
