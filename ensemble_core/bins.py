"""Features as one byte each, which is all that trees look at.

Code 0 is missing. A number's code is 1 + the count of its feature's edges below it, so
`value <= edges[i]` exactly when `1 <= code <= i + 1`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemble_core.arrays import Bytes, Floats
from ensemble_core.features import Feature, TrainingSet
from ensemble_core.kernels.binning import code_columns

MAX_EDGES = 254
_SUBSAMPLE = 2**18
# Quantiles alone would lump a long tail, or the land between two cities, into one bin.
_SHARE_BY_WIDTH = 0.25


class Binned(NamedTuple):
    edges: Floats  # as from `pad_edges`
    codes: Bytes  # features by rows


def shared_codes(data: TrainingSet) -> Binned:
    """All features, binned once. A category's 254 commonest levels have a bin each."""

    def compute() -> Binned:
        edges = pad_edges([_edges_of(each, data.x[:, i]) for i, each in enumerate(data.features)])
        return Binned(edges, encode(data.x, edges))

    return data.shared("bins", compute)


def find_edges(values: Floats) -> Floats:
    """Sorted cut points, each midway between two neighbouring values: all of them, if they fit."""
    values = np.ascontiguousarray(values)
    values = values[np.isfinite(values)]
    if len(values) > _SUBSAMPLE:
        drawn = np.random.default_rng(0).integers(len(values), size=_SUBSAMPLE)
        values = np.append(values[drawn], [values.min(), values.max()])
    distinct, counts = np.unique(values, return_counts=True)
    low, high = distinct[:-1], distinct[1:]
    if len(low) > MAX_EDGES:
        chosen = _choose_gaps(high / 2 - low / 2, counts[:-1] + counts[1:])
        low, high = low[chosen], high[chosen]
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def pad_edges(edges: Sequence[Floats]) -> Floats:
    """A row for each feature, filled with infinity so that every search takes eight steps."""
    padded = np.full((len(edges), MAX_EDGES + 1), np.inf)
    for row, found in zip(padded, edges, strict=True):
        row[: len(found)] = found
    return padded


def encode(x: Floats, edges: Floats) -> Bytes:
    """The codes of `x`, features by rows."""
    codes = np.empty(x.shape[::-1], np.uint8)
    code_columns(x, edges, codes)
    return codes


def _edges_of(feature: Feature, values: Floats) -> Floats:
    if feature.levels:
        return np.arange(0.5, min(feature.levels - 1, MAX_EDGES), dtype=np.float64)
    return find_edges(values)


def _choose_gaps(widths: Floats, crowds: np.ndarray) -> np.ndarray:
    """Which gaps between values to cut: evenly by the rows beside them, and partly by width."""
    widths = np.maximum(widths / max(widths.max(), np.finfo(float).tiny), 1e-100)
    claims = (1 - _SHARE_BY_WIDTH) * _shares(crowds / 1.0) + _SHARE_BY_WIDTH * _shares(widths)
    return np.unique(np.searchsorted(np.cumsum(claims), np.arange(MAX_EDGES) + 0.5))


def _shares(sizes: Floats) -> Floats:
    """Shares of the edges in proportion to `sizes`, but none above one: a gap is cut only once."""
    full = np.zeros(len(sizes), bool)
    while True:
        shares = sizes * ((MAX_EDGES - np.count_nonzero(full)) / sizes.sum(where=~full))
        over = (shares > 1) & ~full
        if not over.any():
            return np.where(full, 1, shares)
        full |= over
