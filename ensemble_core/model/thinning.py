"""Dividing an ensemble into thinner ones, each with a share of every member's copies.

A member is the mean of its copies, such as a forest's trees or the models of its folds. Shapley
values are linear, so each copy needs to be tried against only some of the typical rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.ensemble import Bag, CombinedMembers
from ensemble_core.learners.predictor import Predictor

Whole = TypeVar("Whole")


@dataclass(frozen=True)
class _SomeCopies(Predictor):
    predictor: Predictor
    chosen: range

    @property
    def copies(self) -> int:
        return len(self.chosen)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        chosen = self.chosen if copies is None else self.chosen[copies.start : copies.stop]
        return self.predictor.predict(x, chosen)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        raise TypeError("Only whole predictors are joined.")

    @classmethod
    def warm(cls) -> None:
        """It has no compiled loops of its own."""


def thinned(whole: Whole, part: int, parts: int) -> Whole:
    """Return one of `parts` thinner ensembles. Whatever wraps an ensemble is kept around it."""

    def share(predictor: Predictor) -> Predictor:
        first, end = (predictor.copies * each // parts for each in (part, part + 1))
        return _SomeCopies(predictor, range(first, max(end, first + 1)))

    value: Any = whole
    if isinstance(value, CombinedMembers):
        value = replace(value, predictors=tuple(map(share, value.predictors)))
    elif isinstance(value, Bag):
        value = value if value.hard else replace(value, predictor=share(value.predictor))
    elif changed := {
        name: new for name, old in _fields(value) if (new := thinned(old, part, parts)) is not old
    }:
        value = replace(value, **changed)
    result: Whole = value
    return result


def size_of(ensemble: Any) -> int:
    """Count the bytes in its arrays. Unlike a timing, this is the same on every machine."""
    return sum(each.nbytes for each in _inside(ensemble) if isinstance(each, np.ndarray))


def fewest_copies(ensemble: Any) -> int:
    return min((e.copies for e in _inside(ensemble) if isinstance(e, Predictor)), default=1)


def _inside(value: Any) -> Iterator[Any]:
    yield value
    for each in value if isinstance(value, tuple) else (each for _, each in _fields(value)):
        yield from _inside(each)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    if is_dataclass(value):
        yield from ((each.name, getattr(value, each.name)) for each in fields(value) if each.init)
