"""The terms of an additive model: a line and waves for a number, and a step for each level."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.shared.embedding_jit import CELL, Singles
from ensemble_core.learners.shared.embedding_train import Embedding, make_embedding
from ensemble_core.learners.shared.summaries import has_missing

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LINE, WAVES, LEVELS = KINDS = range(3)
_MOST_WAVES = 12
_WAVE_DECAY = 1.5  # A wave's prior size falls with this power of its frequency.
MOST_TERMS = 400


@dataclass(frozen=True)
class Basis:
    embedding: Embedding  # It has one cell for each knot.
    values: "csr_array"  # The shape is (cells, terms).
    # The terms of one kind in one feature are a group, which shares a prior variance.
    groups: Indices  # There is one for each term.
    kinds: Indices  # There is one for each group.

    def design(self, x: Floats) -> Floats:
        """Return each row's terms, and then a 1 for the intercept."""
        places, starts = self.embedding.places(x), self.embedding.grid.layout[:-1, CELL]
        design = np.ones((len(x), len(self.groups) + 1))
        design[:, :-1] = (
            _interpolation(places, starts, self.values.shape[0]) @ self.values
        ).toarray()
        return design


def _interpolation(places: np.ndarray, starts: Indices, cells: int) -> "csr_array":
    from scipy.sparse import csr_array

    along, below = np.modf(places)
    shares = np.stack([1 - along, along], axis=2).ravel()
    columns = ((starts + below.astype(np.int64))[..., None] + [0, 1]).ravel()
    rows = 2 * len(starts) * np.arange(len(places) + 1)
    return csr_array((shares, columns, rows), shape=(len(places), cells))


def make_basis(data: TrainingSet, usable: Indices) -> Basis:
    """On a wide table, the quickest waves and the rarest levels are left out."""
    from scipy.sparse import block_diag, csr_array

    embedding = make_embedding(data, usable, knots=33, number_width=1, level_width=1)
    heights = np.split(embedding.base, embedding.grid.layout[1:, CELL])[:-1]
    features = list(zip(heights, embedding.ordered, has_missing(data)[usable], strict=True))
    most = MOST_TERMS
    while True:
        own = [list(_groups(*feature, most)) for feature in features]
        sizes = [terms.shape[1] for each in own for _, terms in each]
        if sum(sizes) <= MOST_TERMS or most == 2:
            break
        most = max(min(most, max(sizes)) * 2 // 3, 2)
    blocks = [csr_array(np.hstack([terms for _, terms in each])) for each in own]
    kinds = np.array([kind for each in own for kind, _ in each], np.int64)
    values = csr_array(block_diag(blocks) if blocks else (0, 0))
    return Basis(embedding, values, np.repeat(np.arange(len(kinds)), sizes), kinds)


def _groups(
    heights: Singles, is_number: bool, has_gaps: bool, most: int
) -> Iterator[tuple[int, Floats]]:
    """Yield a feature's terms at its cells, which are missing, each knot, and padding."""
    knots = len(heights) - 2
    missing = np.eye(knots + 2, int(has_gaps))
    if not is_number:
        yield LEVELS, np.hstack([missing, np.eye(knots + 2, min(knots, most), -1)])
        return
    yield LINE, np.hstack([missing, heights[:, None]])
    if knots > 2:
        frequencies = 1 + np.arange(min(knots - 1, _MOST_WAVES, most))
        waves = np.cos(np.pi * np.outer((np.arange(knots) + 0.5) / knots, frequencies))
        yield WAVES, np.pad(waves / frequencies**_WAVE_DECAY, [(1, 1), (0, 0)])
