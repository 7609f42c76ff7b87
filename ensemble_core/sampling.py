"""Random draws of rows that keep each unit (a group, or a row and its copies) whole."""

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask


def child_seeds(seed: int, count: int) -> list[int]:
    """Seeds drawn before any parallel work. More of them begin with the same ones."""
    seeds: list[int] = np.random.default_rng(seed).integers(2**31, size=count).tolist()
    return seeds


def _shuffled_units(units: Indices, strata: Floats | None, seed: int) -> tuple[Indices, Indices]:
    """Each row's unit's place in a random order, sorted by stratum, and each place's size."""
    _, unit, sizes = np.unique(units, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(len(sizes))
    if strata is not None:
        rarity = 1 / np.bincount(strata.astype(np.int64))[strata.astype(np.int64)]
        stratum = np.empty(len(sizes))
        by_rarity = np.argsort(rarity, kind="stable")
        stratum[unit[by_rarity]] = strata[by_rarity]  # a mixed unit counts as its rarest class
        order = order[np.argsort(stratum[order], kind="stable")]
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place[unit], sizes[order]


def fold_numbers(units: Indices, strata: Floats | None, folds: int, seed: int) -> Indices:
    return _shuffled_units(units, strata, seed)[0] % folds


def random_part(units: Indices, strata: Floats | None, fraction: float, seed: int) -> Mask:
    """About `fraction` of the rows of each stratum: never none and, of several units, never all."""
    place, sizes = _shuffled_units(units, strata, seed)
    taken = np.diff(np.floor(np.arange(len(sizes) + 1) * fraction + 0.5)) > 0
    if taken.all():
        taken[0] = False
    if not taken.any():
        taken[-1] = True
    return taken[place]


def at_most(rows: int, most: int) -> Indices:
    """A fixed random choice of row numbers, in order, for work that needs only a sample."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Bootstrap:
    """Samples with replacement from the rows that `counts` holds."""

    def __init__(self, units: Indices, counts: Floats, fraction: float = 1.0) -> None:
        self.units, self.holds = units, counts > 0
        times = np.zeros(units.max() + 1, np.int64)
        times[units[self.holds]] = counts[self.holds]
        self.pool = np.repeat(np.arange(len(times)), times)
        self.size = max(1, round(fraction * len(self.pool)))
        self.unit_count = len(times)

    def draw(self, seed: int) -> Floats:
        """How many times each row is drawn."""
        drawn = self.pool[np.random.default_rng(seed).integers(len(self.pool), size=self.size)]
        times = np.bincount(drawn, minlength=self.unit_count).astype(np.float64)
        return times[self.units] * self.holds
