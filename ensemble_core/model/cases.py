"""Serving each row for its own case: a known or a new customer, series or row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, TypeAlias

import numpy as np

from ensemble_core.arrays import Floats, Label, Mask
from ensemble_core.checks import Widths, require
from ensemble_core.combiners.ensemble import Ensemble
from ensemble_core.errors import Notice
from ensemble_core.model.conformal import Intervals, Sets
from ensemble_core.series.view import View
from ensemble_core.stored import Stored
from ensemble_core.validation.duplicates import Keys


@dataclass(frozen=True)
class Viewed(Stored):
    """An ensemble that was trained on a view of the schema's features."""

    kind: ClassVar[str] = "viewed"

    view: View
    ensemble: Ensemble

    def widths_of(self, field: str, widths: Widths) -> Widths:
        added = self.view.added if field == "ensemble" else 0
        return Widths(widths.features + added, widths.outputs)

    @property
    def names(self) -> tuple[str, ...]:
        return self.ensemble.names

    def outputs(self, x: Floats) -> Floats:
        return self.ensemble.outputs(self.view.apply(x))

    def each(self, x: Floats) -> Iterator[Floats]:
        return self.ensemble.each(self.view.apply(x))


@dataclass(frozen=True)
class EnsembleByCase(Stored):
    kind: ClassVar[str] = "ensemble_by_case"

    keys: Keys
    known: Ensemble | Viewed
    new: Ensemble | Viewed
    names: tuple[str, ...]  # These are the known case's members, and then the new case's.

    def check(self, widths: Widths) -> None:
        require(len(self.names) == len(self.known.names) + len(self.new.names))

    def outputs(self, x: Floats) -> Floats:
        return _by_case(
            self.keys, x, lambda rows, is_known: (self.new, self.known)[is_known].outputs(x[rows])
        )

    def each(self, x: Floats) -> Iterator[Floats]:
        return chain(self.known.each(x), self.new.each(x))


@dataclass(frozen=True)
class ConformalByCase(Stored):
    kind: ClassVar[str] = "conformal_by_case"

    keys: Keys
    known: Intervals | Sets
    new: Intervals | Sets

    def around(self, x: Floats, predicted: Floats, coverage: float) -> Floats:
        def around(rows: Mask | slice, is_known: bool) -> Floats:
            intervals = self.known if is_known else self.new
            assert isinstance(intervals, Intervals)
            return intervals.around(x[rows], predicted[rows], coverage)

        return _by_case(self.keys, x, around)

    def holding(
        self, x: Floats, probabilities: Floats, coverage: float, classes: Sequence[Label]
    ) -> tuple[Mask, list[Notice]]:
        notices: dict[Notice, None] = {}

        def holding(rows: Mask | slice, is_known: bool) -> Mask:
            sets = self.known if is_known else self.new
            assert isinstance(sets, Sets)
            held, more = sets.holding(x[rows], probabilities[rows], coverage, classes)
            notices.update(dict.fromkeys(more))
            return held

        return _by_case(self.keys, x, holding), list(notices)


def _by_case(
    keys: Keys, x: Floats, answer: Callable[[Mask | slice, bool], np.ndarray]
) -> np.ndarray:
    is_known = keys.positions(x) >= 0
    count = np.count_nonzero(is_known)
    if count in (0, len(x)):
        return answer(slice(None), bool(count))
    known = answer(is_known, True)
    result = np.empty((len(x), *known.shape[1:]), known.dtype)
    result[is_known], result[~is_known] = known, answer(~is_known, False)
    return result


ServedEnsemble: TypeAlias = Ensemble | Viewed | EnsembleByCase
Conformal: TypeAlias = Intervals | Sets | ConformalByCase
