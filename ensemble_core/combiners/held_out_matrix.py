"""Held-out predictions, on which combiners are fitted and then cross-fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.combiners.fitted import Combiner
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.threads import parallel_map
from ensemble_core.validation.splits import Split


@dataclass(frozen=True)
class HeldOutMatrix:
    """It copies predictions only when they are read, since with many classes they are large."""

    data: TrainingSet
    rows: Indices
    sources: Sequence[Floats]  # Each member has one, of rows by outputs.
    positions: Indices | None = None  # These say where `rows` lie in a source that has more.

    def of_member(self, member: int) -> Floats:
        source = self.sources[member]
        return source if self.positions is None else source[self.positions]

    @cached_property
    def predictions(self) -> Floats:
        """Return the predictions, with the shape (members, rows, outputs)."""
        return np.array([self.of_member(member) for member in range(len(self.sources))])

    @cached_property
    def y(self) -> Floats:
        return self.data.y[self.rows]

    @cached_property
    def weight(self) -> Floats:
        return self.data.weight[self.rows]

    def take(self, positions: Indices) -> Self:
        in_sources = positions if self.positions is None else self.positions[positions]
        return replace(self, rows=self.rows[positions], positions=in_sources)

    def row_losses(self, predictions: Floats) -> Floats:
        """Return each row's loss: the job's own for a regression, and log loss for classes."""
        if not self.data.n_classes:
            return self.data.loss.of(self.y, predictions[:, 0])
        return -np.log(predictions[np.arange(len(self.y)), self.y.astype(np.int64)] + 1e-15)

    def combined(self, combiner: Combiner) -> Floats:
        x = self.data.x[self.rows if combiner.reads_features else self.rows[:0]]
        return combiner.combine(list(map(self.of_member, combiner.members)), x)


Strategy: TypeAlias = Callable[[HeldOutMatrix], Combiner]


@dataclass(frozen=True)
class CrossFit:
    """A combiner, and for each part of the rows another that was fitted without that part."""

    final: Combiner
    parts: list[tuple[Combiner, Indices]]
    rows: Indices
    predictions: Floats


def cross_fit(
    strategy: Strategy, matrix: HeldOutMatrix, splits: list[Split], threads: int
) -> CrossFit:
    """With no splits, the strategy must not look at the targets."""
    trainings = [np.flatnonzero(split.counts()) for split in splits]
    final, *others = parallel_map(
        lambda rows: strategy(matrix if rows is None else matrix.take(rows)),
        [None, *trainings],
        threads,
    )
    if not splits:
        return CrossFit(final, [(final, matrix.rows)], matrix.rows, matrix.combined(final))
    tests = [matrix.take(split.test) for split in splits]
    rows = np.concatenate([test.rows for test in tests])
    predictions = np.concatenate(list(map(HeldOutMatrix.combined, tests, others)))
    order = np.argsort(rows)
    parts = [(other, test.rows) for other, test in zip(others, tests, strict=True)]
    return CrossFit(final, parts, rows[order], predictions[order])
