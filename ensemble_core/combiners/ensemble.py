"""Trained members together with the way that they are combined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import ClassVar, Self, TypeAlias

from ensemble_core.arrays import Floats
from ensemble_core.checks import Widths, require, within
from ensemble_core.combiners.fitted import Combiner, as_votes
from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class CombinedMembers(Stored):
    """It holds members of any kinds, but only those that the combiner uses."""

    kind: ClassVar[str] = "committee"

    names: tuple[str, ...]
    predictors: tuple[Predictor, ...]
    combiner: Combiner

    def check(self, widths: Widths) -> None:
        require(len(self.names) == len(self.predictors) == len(self.combiner.members) > 0)

    def outputs(self, x: Floats) -> Floats:
        return self.combiner.combine([predictor.predict(x) for predictor in self.predictors], x)

    def each(self, x: Floats) -> Iterator[Floats]:
        return (predictor.predict(x) for predictor in self.predictors)


@dataclass(frozen=True)
class Bag(Stored):
    """It holds equal members of one learner in one predictor, so that one call serves all."""

    kind: ClassVar[str] = "bag"

    names: tuple[str, ...]
    predictor: Predictor
    sizes: tuple[int, ...]  # These count the copies in each member, since a forest has many.
    hard: bool

    def check(self, widths: Widths) -> None:
        within(self.sizes, start=1)
        require(len(self.names) == len(self.sizes), sum(self.sizes) == self.predictor.copies)

    @classmethod
    def of(cls, names: Sequence[str], parts: Sequence[Predictor], hard: bool) -> Self:
        return cls(tuple(names), parts[0].join(parts), tuple(part.copies for part in parts), hard)

    @classmethod
    def merged(cls, bags: Sequence[Self]) -> Self:
        if len(bags) == 1:
            return bags[0]
        predictor = bags[0].predictor.join([bag.predictor for bag in bags])
        names = tuple(name for bag in bags for name in bag.names)
        return cls(
            names, predictor, tuple(size for bag in bags for size in bag.sizes), bags[0].hard
        )

    @property
    def ranges(self) -> list[range]:
        return [range(*ends) for ends in pairwise(accumulate(self.sizes, initial=0))]

    def outputs(self, x: Floats) -> Floats:
        if not self.hard:
            return self.predictor.predict(x)
        votes = map(as_votes, self.each(x))
        return sum(votes, next(votes)) / len(self.names)

    def each(self, x: Floats) -> Iterator[Floats]:
        return (self.predictor.predict(x, copies) for copies in self.ranges)


Ensemble: TypeAlias = CombinedMembers | Bag
