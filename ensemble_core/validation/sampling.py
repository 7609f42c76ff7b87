"""Random draws of rows that keep each unit (a group, or a row and its copies) whole."""

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.validation.sampling_jit import count_draws


def child_seeds(seed: int, count: int) -> list[int]:
    """Draw seeds before any parallel work. A longer list begins with the same ones."""
    seeds: list[int] = np.random.default_rng(seed).integers(2**31, size=count).tolist()
    return seeds


def _shuffled_units(units: Indices, strata: Floats | None, seed: int) -> Indices:
    """Return the place of each row's unit in a random order, sorted by stratum."""
    sizes = np.bincount(units)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    if strata is not None:
        classes = strata.astype(np.int64)
        rank = np.bincount(classes).argsort(kind="stable").argsort().astype(np.int16)
        stratum = np.full(len(sizes), len(rank), np.int16)
        np.minimum.at(stratum, units, rank[classes])  # A mixed unit counts as its rarest class.
        order = order[np.argsort(stratum[order], kind="stable")]
    place = np.empty_like(sizes)
    place[order] = np.arange(len(order))
    return place[units]


def fold_numbers(units: Indices, strata: Floats | None, folds: int, seed: int) -> Indices:
    return _shuffled_units(units, strata, seed) % folds


def random_part(units: Indices, strata: Floats | None, fraction: float, seed: int) -> Mask:
    """Choose about `fraction` of the units of each stratum, but never none or all."""
    place = _shuffled_units(units, strata, seed)
    taken = np.diff(np.floor(np.arange(place.max() + 2) * fraction + 0.5)) > 0
    if taken.all():
        taken[0] = False
    if not taken.any():
        taken[-1] = True
    return taken[place]


def at_most(rows: int, most: int) -> Indices:
    """Choose the same sorted random rows every time, for work that needs only a sample."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Bootstrap:
    """It samples with replacement from the rows that `counts` holds."""

    def __init__(self, units: Indices, counts: Floats, fraction: float = 1.0) -> None:
        holds = counts > 0
        times = np.zeros(units.max() + 1, np.int64)
        times[units[holds]] = counts[holds]
        place = np.cumsum(times)
        self.pool = int(place[-1])
        self.size = max(1, round(fraction * self.pool))
        # Each unit owns a run of places in the pool, and a row outside the sample an empty run.
        self.ends = place[units]
        self.starts = self.ends - times[units] * holds

    def draw(self, seed: int) -> Floats:
        """Return how many times each row is drawn."""
        counts = np.empty(len(self.ends))
        below = np.zeros(self.pool + 1, np.int32)
        count_draws(seed, self.size, below, self.starts, self.ends, counts)
        return counts
