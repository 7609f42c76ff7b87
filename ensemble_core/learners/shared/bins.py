"""Features as one byte each, which is all that trees look at.

Code 0 is missing. A number's code is 1 + the count of its feature's edges below it, so
`value <= edges[i]` exactly when `1 <= code <= i + 1`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemble_core.arrays import Bytes, Floats
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.shared.bins_jit import code_columns
from ensemble_core.learners.shared.summaries_jit import find_cuts

MAX_EDGES = 254
_SUBSAMPLE = 2**18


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
    edges = np.empty(MAX_EDGES)
    return edges[: find_cuts(np.sort(values), edges)]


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
