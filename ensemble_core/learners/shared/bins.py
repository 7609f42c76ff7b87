"""Choose bin edges from training data. `bins_jit` describes the codes and applies the edges."""

from typing import NamedTuple

import numpy as np

from ensemble_core.arrays import Bytes, Floats
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.shared.bins_jit import MAX_EDGES, code_columns, pad_edges
from ensemble_core.learners.shared.summaries_jit import find_cuts

_SUBSAMPLE = 2**18


class Binned(NamedTuple):
    edges: Floats  # They come from `pad_edges`.
    codes: Bytes  # The shape is (features, rows).


def shared_codes(data: TrainingSet) -> Binned:
    """Bin all features once. A category's 254 commonest levels get a bin each."""

    def compute() -> Binned:
        edges = pad_edges([_edges_of(each, data.x[:, i]) for i, each in enumerate(data.features)])
        return Binned(edges, encode(data.x, edges))

    return data.shared("bins", compute)


def find_edges(values: Floats) -> Floats:
    """Return sorted edges midway between neighbouring values: all of them, if they fit."""
    values = np.ascontiguousarray(values)
    values = values[np.isfinite(values)]
    if len(values) > _SUBSAMPLE:
        drawn = np.random.default_rng(0).integers(len(values), size=_SUBSAMPLE)
        values = np.append(values[drawn], [values.min(), values.max()])
    edges = np.empty(MAX_EDGES)
    return edges[: find_cuts(np.sort(values), edges)]


def encode(x: Floats, edges: Floats) -> Bytes:
    """Return the bin codes of `x`, with a row for each feature."""
    codes = np.empty(x.shape[::-1], np.uint8)
    code_columns(x, edges, codes)
    return codes


def _edges_of(feature: Feature, values: Floats) -> Floats:
    if feature.levels:
        return np.arange(0.5, min(feature.levels - 1, MAX_EDGES), dtype=np.float64)
    return find_edges(values)
