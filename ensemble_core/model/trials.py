"""The mixtures of a row with one typical row, whose predictions give its Shapley values."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask

MOST_EXACT_COLUMNS = 5


@dataclass(frozen=True)
class Trials:
    own: Mask  # For each trial, it marks the columns that keep the row's own value.
    # Every column has equally many steps. A step is a pair of trials between which the column
    # changes from the typical value to the row's own.
    before: Indices
    after: Indices
    weight: Floats  # A column's weights add up to 1.

    def contributions(self, predicted: Floats) -> Floats:
        """Turn predictions, with the trials on the last axis, into one value for each column."""
        steps = predicted.take(self.after, axis=-1) - predicted.take(self.before, axis=-1)
        shares: Floats = (steps * self.weight).sum(-1)
        return shares


def count_trials(columns: int) -> int:
    return int(2**columns) if columns <= MOST_EXACT_COLUMNS else 2 * columns


def make_trials(columns: int, rng: np.random.Generator) -> Trials:
    if columns <= MOST_EXACT_COLUMNS:
        return _every_subset(columns)
    return _both_ways(rng.permutation(columns))


def _every_subset(columns: int) -> Trials:
    own = (np.arange(2**columns)[:, None] >> np.arange(columns) & 1).astype(np.bool_)
    before = np.nonzero(~own.T)[1].reshape(columns, -1)
    by_size = np.array([1 / (columns * math.comb(columns - 1, size)) for size in range(columns)])
    after = before + (1 << np.arange(columns))[:, None]
    return Trials(own, before, after, by_size[own.sum(1)[before]])


def _both_ways(place: Indices) -> Trials:
    """Turn the columns in one order and in its reverse, which is exact for pairs of them."""
    columns = len(place)
    counts, reverse = np.arange(1, columns), columns - 1 - place
    ends = np.zeros(columns, bool), np.ones(columns, bool)
    own = np.vstack([ends[0], place < counts[:, None], reverse < counts[:, None], ends[1]])
    # The two orders share their first and their last trial.
    forward = np.array([0, *counts, len(own) - 1])
    backward = np.array([0, *(counts + columns - 1), len(own) - 1])
    before = np.column_stack([forward[place], backward[reverse]])
    after = np.column_stack([forward[place + 1], backward[reverse + 1]])
    return Trials(own, before, after, np.full((columns, 2), 0.5))
