"""Recognising rows that have been seen before."""

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import Feature
from ensemble_core.threads import blocks
from ensemble_core.validation.sampling import at_most

# Model files hold fingerprints, so this arithmetic is part of the stored format.
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)

# Fewer distinct rows than this are kinds of thing, whatever their columns.
FEWEST_DISTINCT = 20
# So are rows that recur this often with differing targets, such as a shop's, day after day.
MOST_COPIES = 20


def fingerprints(x: Floats) -> NDArray[np.uint64]:
    salt = np.arange(1, x.shape[1] + 1, dtype=np.uint64) * _ODD
    result = np.empty(len(x), np.uint64)
    for block in blocks(len(x), max(1, 32_768 // x.shape[1])):
        values = x[block] + 0.0  # a copy, in which -0.0 is 0.0
        values[np.isnan(values)] = np.inf  # NaN has many bit patterns
        bits = values.view(np.uint64)
        bits += salt
        for _ in range(2):
            bits ^= bits >> _HALF
            bits *= _ODD
        bits ^= bits >> _HALF
        result[block] = bits.sum(axis=1)
    return result


def labelled(prints: NDArray[np.uint64], y: Floats) -> NDArray[np.uint64]:
    """Fingerprints of the features together with the target."""
    return prints ^ (fingerprints(y[:, None]) * _ODD)


def copied_rows(
    x: Floats, y: Floats, features: tuple[Feature, ...], prints: NDArray[np.uint64]
) -> Indices | None:
    """A number for each set of identical rows, or None if the repeats are natural."""
    rows, ordered = len(x), np.sort(prints)
    distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    if distinct == rows or distinct < FEWEST_DISTINCT:
        return None
    if distinct * MOST_COPIES < rows and len(np.unique(labelled(prints, y))) > distinct:
        return None
    _, sets, sizes = np.unique(prints, return_inverse=True, return_counts=True)
    # A row that fills much of the table, such as a blank one, is a kind of thing too.
    is_kind = sizes[sets] > rows / 5
    if is_kind.any():
        sets = np.unique(np.where(is_kind, -1 - np.arange(rows), sets), return_inverse=True)[1]
    others, sizes = np.flatnonzero(~is_kind), np.bincount(sets)
    chance_pairs = len(others) * (len(others) - 1) * _chance_of_a_match(x, others, features)
    return sets if chance_pairs < 0.1 * (sizes @ (sizes - 1)) else None


def _chance_of_a_match(x: Floats, rows: Indices, features: tuple[Feature, ...]) -> float:
    """Of two random rows, were the columns independent. A column counts as its finest feature."""
    rows = rows[at_most(len(rows), 5000)]
    by_column: dict[str, float] = {}
    for values, feature in zip(x[rows].T, features, strict=True):
        sizes = np.unique(values, return_counts=True)[1]
        chance = float(sizes @ (sizes - 1)) / (len(rows) * (len(rows) - 1))
        by_column[feature.column] = min(chance, by_column.get(feature.column, 1.0))
    return float(np.prod(list(by_column.values())))
