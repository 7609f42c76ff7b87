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

# With fewer distinct rows than this, repeats are natural and not duplicates.
FEWEST_DISTINCT = 20
# Repeats are also natural when a row recurs this often with differing targets.
MOST_REPEATS = 20


def fingerprints(x: Floats) -> NDArray[np.uint64]:
    salt = np.arange(1, x.shape[1] + 1, dtype=np.uint64) * _ODD
    result = np.empty(len(x), np.uint64)
    for block in blocks(len(x), max(1, 32_768 // x.shape[1])):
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
    """Assume that columns are independent, and count each as its finest feature."""
    rows = rows[at_most(len(rows), 5000)]
    by_column: dict[str, float] = {}
    for values, feature in zip(x[rows].T, features, strict=True):
        sizes = np.unique(values, return_counts=True)[1]
        probability = float(sizes @ (sizes - 1)) / (len(rows) * (len(rows) - 1))
        by_column[feature.column] = min(probability, by_column.get(feature.column, 1.0))
    return float(np.prod(list(by_column.values())))
