"""The mean target, and the number of rows, for each combination of some categories' levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.encoded.encoding import TargetEncoding

_ODD = np.uint64(0x9E3779B97F4A7C15)


def cell_keys(x: Floats, groups: Indices) -> NDArray[np.uint32]:
    """Hash each row's levels in each group of features. This arithmetic is a stored format."""
    levels = np.fmin(np.fmax(x.take(groups, axis=1), -1), 2**40).astype(np.int64).view(np.uint64)
    keys = np.arange(1, len(groups) + 1, dtype=np.uint64) * _ODD
    for position in range(groups.shape[1]):
        keys = (keys + levels[..., position]) * _ODD
        keys ^= keys >> np.uint64(32)
    return keys.astype(np.uint32)


@dataclass(frozen=True)
class CellStatistics(TargetEncoding):
    """A cell is one combination of levels in one group of categories."""

    kind: ClassVar[str] = "cell_statistics"

    groups: Indices  # Each row holds a group's features. A smaller group repeats one.
    keys: NDArray[np.uint32]  # They are sorted.
    # The shape is (copies, cells, statistics). The last cell stands for any unknown one.
    statistics: Bytes

    def check(self, widths: Widths) -> None:
        shaped(self.groups, None, None)
        within(self.groups, widths.features)
        shaped(self.keys, None)
        shaped(self.statistics, None, len(self.keys) + 1, None)
        require(len(self.keys))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.statistics), len(self.groups) * self.statistics.shape[-1]

    def encode(self, x: Floats) -> Floats:
        keys = cell_keys(x, self.groups)
        found = self.keys.searchsorted(keys)
        found[self.keys.take(found, mode="clip") != keys] = len(self.keys)
        copies, _, each = self.statistics.shape
        values = self.statistics.take(found, axis=1).astype(np.float64)
        return values.reshape(copies, len(x), len(self.groups) * each)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(parts[0], statistics=np.concatenate([part.statistics for part in parts]))
