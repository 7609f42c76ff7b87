"""Recognising rows that have been seen before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import Feature
from ensemble_core.stored import Stored
from ensemble_core.threads import blocks
from ensemble_core.validation.sampling import at_most

# Model files hold fingerprints, so this arithmetic is part of the stored format.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)

# With fewer distinct rows than this, repeats are natural and not duplicates.
FEWEST_DISTINCT = 20
# Repeats are also natural when a row recurs this often with differing targets.
MOST_REPEATS = 20


def fingerprints(x: Floats) -> NDArray[np.uint64]:
    salt = np.arange(1, x.shape[1] + 1, dtype=np.uint64) * _ODD
    result = np.empty(len(x), np.uint64)
    for block in blocks(len(x), max(1, 32_768 // max(x.shape[1], 1))):
        values = x[block] + 0.0  # This makes a copy, in which -0.0 is 0.0.
        values[np.isnan(values)] = np.inf  # NaN has many bit patterns.
        bits = values.view(np.uint64)
        bits += salt
        for _ in range(2):
            bits ^= bits >> _HALF
            bits *= _ODD
        bits ^= bits >> _HALF
        result[block] = bits.sum(axis=1)
    return result


def labelled(prints: NDArray[np.uint64], y: Floats) -> NDArray[np.uint64]:
    """Mix the target into the features' fingerprints."""
    return prints ^ (fingerprints(y[:, None]) * _ODD)


@dataclass(frozen=True)
class Keys(Stored):
    """The values that some features took together in training, such as the known customers."""

    kind: ClassVar[str] = "keys"

    features: Indices
    prints: NDArray[np.uint64]  # These fingerprints are sorted.

    def check(self, widths: Widths) -> None:
        shaped(self.features, None)
        within(self.features, widths.features)
        shaped(self.prints, None)
        require(len(self.prints))

    @classmethod
    def fit(cls, x: Floats, features: Sequence[int]) -> Self:
        """A missing or unseen value names nobody, so rows that hold one stay unknown."""
        values = x[:, list(features)]
        prints = fingerprints(values[~np.isnan(values).any(1)])
        return cls(np.array(features, np.int64), np.unique(prints))

    def positions(self, x: Floats) -> Indices:
        """Return each row's position among the known keys, or -1."""
        prints = fingerprints(x.take(self.features, axis=1))
        found = self.prints.searchsorted(prints)
        return np.where(self.prints.take(found, mode="clip") == prints, found, -1)


def duplicate_sets(
    x: Floats, y: Floats, features: tuple[Feature, ...], prints: NDArray[np.uint64]
) -> Indices | None:
    """Number the sets of identical rows, or return None if the repeats are natural."""
    rows, ordered = len(x), np.sort(prints)
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if distinct == rows or distinct < FEWEST_DISTINCT:
        return None
    if distinct * MOST_REPEATS < rows and len(np.unique(labelled(prints, y))) > distinct:
        return None
    _, sets, sizes = np.unique(prints, return_inverse=True, return_counts=True)
    # A row that fills much of the table, such as a blank one, is a natural repeat too.
    is_natural = sizes[sets] > rows / 5
    if is_natural.any():
        sets = np.unique(np.where(is_natural, -1 - np.arange(rows), sets), return_inverse=True)[1]
    others, sizes = np.flatnonzero(~is_natural), np.bincount(sets)
    expected_pairs = len(others) * (len(others) - 1) * _match_probability(x, others, features)
    return sets if expected_pairs < 0.1 * (sizes @ (sizes - 1)) else None


def _match_probability(x: Floats, rows: Indices, features: tuple[Feature, ...]) -> float:
    """Estimate the probability that two rows match, as if the columns were independent.

    Each column counts as its finest feature.
    """
    rows = rows[at_most(len(rows), 5000)]
    by_column: dict[str, float] = {}
    for values, feature in zip(x[rows].T, features, strict=True):
        sizes = np.unique(values, return_counts=True)[1]
        probability = float(sizes @ (sizes - 1)) / (len(rows) * (len(rows) - 1))
        by_column[feature.column] = min(probability, by_column.get(feature.column, 1.0))
    return float(np.prod(list(by_column.values())))


def keep_together(groups: Indices, duplicates: Indices | None) -> tuple[Indices, list[Notice]]:
    """Return units that hold each group, and each set of duplicates, whole."""
    if duplicates is None:
        return groups, []
    units = duplicates
    if np.bincount(groups).max() > 1:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        nodes = groups.max() + duplicates.max() + 2
        links = coo_array(
            (np.ones(len(groups)), (groups, groups.max() + 1 + duplicates)), (nodes, nodes)
        )
        units = connected_components(links, directed=False)[1][groups].astype(np.int64)
    message = f"{len(duplicates) - duplicates.max() - 1:,} rows are copies of others"
    if np.bincount(units).max() > len(units) / 2:
        return groups, [
            Notice(
                "copied_rows",
                f"{message}, and too many to keep apart, which may flatter the score.",
            )
        ]
    return units, [
        Notice("copied_rows", f"{message}, and were kept on the same side of every split.")
    ]
