"""Which rows train and which are held out."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.validation.sampling import Bootstrap, child_seeds, fold_numbers, random_part

Kind = Literal["holdout", "kfold", "loo", "bootstrap", "time"]

CROSS_FIT_FOLDS = 5
# Forward in time the first block goes unscored, so more steps keep it small.
CROSS_FIT_STEPS = 9
PERIODS = 6  # Errors that are near in time go together, so dated rows count as this many.


@dataclass(frozen=True)
class Split:
    rows: int
    test: Indices
    drawn: Floats | None = None  # With None, every other row trains once.

    def counts(self) -> Floats:
        if self.drawn is not None:
            return self.drawn
        counts = np.ones(self.rows)
        counts[self.test] = 0
        return counts


@dataclass(frozen=True)
class Splitter:
    kind: Kind
    folds: int
    fraction: float
    seed: int
    units: Indices  # No unit lies on both sides of a split.
    strata: Floats | None
    time: Floats | None = None
    own_folds: Indices | None = None
    # A backtest trains up to each origin, and holds out the `horizon` after it.
    origins: tuple[float, ...] = ()
    horizon: float = 0
    # If set, a row is scored only where its key has another row to learn from.
    known_keys: Indices | None = None

    @property
    def rows(self) -> int:
        return len(self.units)

    def splits(self) -> list[Split]:
        every = self._candidates()
        if self.known_keys is not None:
            every = [self._of_known_keys(split, self.known_keys) for split in every]
        return [
            s for s in every if 0 < len(s.test) < self.rows and (s.drawn is None or s.drawn.any())
        ]

    def _candidates(self) -> list[Split]:
        if self.own_folds is not None:
            folds = self.own_folds
            return [self._purged(folds != fold, folds == fold) for fold in np.unique(folds)]
        if self.time is not None and self.origins:
            return self._backtests(self.time)
        if self.time is not None:
            block = self._blocks(self.time)
            return [self._purged(block < step, block == step) for step in np.unique(block)[1:]]
        if self.kind == "holdout":
            held = random_part(self.units, self.strata, self.fraction, self.seed)
            return [Split(self.rows, np.flatnonzero(held))]
        if self.kind == "bootstrap":
            bootstrap = Bootstrap(self.units, np.ones(self.rows))
            draws = map(bootstrap.draw, child_seeds(self.seed, self.folds))
            return [Split(self.rows, np.flatnonzero(drawn == 0), drawn) for drawn in draws]
        if self.kind == "loo":
            return self._each(self.units)
        return self._each(fold_numbers(self.units, self.strata, self.folds, self.seed))

    def _backtests(self, time: Floats) -> list[Split]:
        """Each unit with earlier rows is held out at one origin, so that the rest can train."""
        turn = fold_numbers(self.units, None, max(len(self.origins), 2), self.seed)
        splits = []
        for number, origin in enumerate(self.origins):
            past, ahead = time <= origin, (time > origin) & (time <= origin + self.horizon)
            has_past = np.isin(self.units, self.units[past], kind="table")
            splits.append(self._purged(past, ahead & (~has_past | (turn == number))))
        return splits

    def _of_known_keys(self, split: Split, keys: Indices) -> Split:
        """Random folds score every repeated key, so that each seed scores the same rows."""
        counts = split.counts()
        is_known = np.bincount(keys) > 1 if self.time is None else np.bincount(keys, counts) > 0
        return Split(split.rows, split.test[is_known[keys[split.test]]], counts)

    def _each(self, fold: Indices) -> list[Split]:
        order = np.argsort(fold, kind="stable")
        starts = np.flatnonzero(np.diff(fold[order])) + 1
        return [Split(self.rows, test) for test in np.split(order, starts)]

    def _blocks(self, time: Floats) -> Indices:
        """Cut time into blocks of about equal rows. One moment is never divided."""
        _, moment, sizes = np.unique(time, return_inverse=True, return_counts=True)
        middle = (sizes.cumsum() - sizes / 2) / self.rows
        if self.kind == "holdout":
            block = (middle > 1 - self.fraction).astype(np.int64)
        else:
            block = (middle * (self.folds + 1)).astype(np.int64)
        if block[0] == block[-1]:
            block[0], block[-1] = 0, 1
            block[1:-1] = block[1:-1] > 0
        return block[moment]

    def _purged(self, train: Mask, test: Mask) -> Split:
        """Leave out of training the units that the held-out rows belong to."""
        clean = train & ~np.isin(self.units, self.units[test])
        return Split(self.rows, np.flatnonzero(test), clean.astype(np.float64))

    def random_folds(self, folds: int) -> Self:
        return replace(self, kind="kfold", folds=folds, time=None, own_folds=None, origins=())

    def holding_out(self, rows: Indices) -> Split:
        test = np.isin(np.arange(self.rows), rows)
        return self._purged(~test if self.time is None else self.time < self.time[rows].min(), test)

    def spare(self) -> Split:
        """Return one split under these rules, for measurements that need no more."""
        return (replace(self, kind="holdout", fraction=0.2, origins=()).splits() or self.splits())[
            -1
        ]

    def cross_fitting(self, rows: Indices) -> list[Split]:
        """Split the held-out `rows`, by position, under the same group and time rules."""
        inner = Splitter(
            kind="kfold",
            folds=CROSS_FIT_FOLDS if self.time is None else CROSS_FIT_STEPS,
            fraction=self.fraction,
            seed=self.seed,
            units=self.units[rows],
            strata=None if self.strata is None else self.strata[rows],
            time=None if self.time is None else self.time[rows],
            own_folds=None if self.own_folds is None else self.own_folds[rows],
        )
        return inner.splits() or inner.random_folds(CROSS_FIT_FOLDS).splits()

    def clusters(self, rows: Indices, count: int = PERIODS) -> Indices:
        """Number the sets of these rows whose errors go together: units, or `count` periods."""
        if self.time is None:
            return self.units[rows]
        moments = np.unique(self.time[rows], return_inverse=True)[1]
        periods: Indices = moments * count // (moments.max(initial=0) + 1)
        return periods if periods.any() else self.units[rows]

    def describe(self, splits: int) -> str:
        if self.own_folds is not None:
            return f"your own {splits} folds"
        if self.kind == "holdout":
            part = "a random" if self.time is None else "the latest"
            return f"{part} {self.fraction:.0%} of the rows"
        words = {
            "kfold": f"{splits} folds",
            "loo": "leave-one-out",
            "bootstrap": "out-of-bag",
            "time": f"{splits} backtest" + "s" * (splits != 1),
        }
        return words[self.kind]
