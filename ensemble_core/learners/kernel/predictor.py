"""Kernel regression: a weighted sum of a row's similarities to stored centres."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, offsets, require, shaped, within
from ensemble_core.learners.kernel import predict_jit
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.embedding import KnotGrid
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.linalg_jit import GROUP, Shorts, pack, packed_size


@dataclass(frozen=True)
class KernelPredictor(Predictor):
    """Each copy projects a row to a point in its own space, which is divided into cells. Only the
    cell with the nearest anchor predicts, so a row's cost does not grow with the table."""

    kind = "centres"

    grid: KnotGrid
    tables: Singles  # The shape is (copies, table cells).
    panels: Singles  # Each copy has a packed hidden layer, and then one that gives a point.
    first_cells: Indices  # These say where each copy's cells start, and then their total.
    anchors: Singles  # The shape is (cells, dimensions).
    centres: Shorts  # The shape is (cells, dimensions, centres).
    # The shape is (cells, outputs, centres), with one output for two classes.
    coefficients: Singles
    # Each copy has the columns that `predict_jit` names, an offset for each output, and then
    # the class frequencies or, for regression, the highest score that its curve follows.
    settings: Floats
    hidden: int = 0  # The second layer reads this many hidden units after the embedded features.

    def check(self, widths: Widths) -> None:
        cells, dimensions, centres = self.centres.shape
        shaped(self.tables, None, self.grid.cells)
        within(self.hidden)
        width = self.grid.width
        size = packed_size(width, self.hidden) + packed_size(width + self.hidden, dimensions)
        shaped(self.panels, self.copies, size)
        shaped(self.first_cells, self.copies + 1)
        offsets(self.first_cells, cells)
        require(self.copies, dimensions, np.diff(self.first_cells))
        shaped(self.anchors, cells, dimensions)
        shaped(self.coefficients, cells, 1 if widths.outputs == 2 else widths.outputs, centres)
        shaped(self.settings, self.copies, predict_jit.OFFSETS + 2 * widths.outputs)

    @property
    def copies(self) -> int:
        return len(self.tables)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        start, stop = (0, self.copies) if copies is None else (copies.start, copies.stop)
        out = np.zeros((len(x), (self.settings.shape[1] - predict_jit.OFFSETS) // 2))
        predict_jit.predict(
            x, self.grid.layout, self.grid.knots, self.tables[start:stop], self.panels[start:stop],
            self.hidden, self.first_cells[start:], self.anchors, self.centres, self.coefficients,
            self.settings[start:stop], out,
        )  # fmt: skip
        return out

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        most = max(part.centres.shape[2] for part in parts)

        def padded(array: np.ndarray) -> np.ndarray:
            return np.pad(array, [(0, 0), (0, 0), (0, most - array.shape[2])])

        cells = np.concatenate([[0], *(np.diff(part.first_cells) for part in parts)])
        return replace(
            parts[0],
            tables=np.concatenate([part.tables for part in parts]),
            panels=np.concatenate([part.panels for part in parts]),
            first_cells=np.cumsum(cells),
            anchors=np.concatenate([part.anchors for part in parts]),
            centres=np.concatenate([padded(part.centres) for part in parts]),
            coefficients=np.concatenate([padded(part.coefficients) for part in parts]),
            settings=np.concatenate([part.settings for part in parts]),
        )

    @classmethod
    def warm(cls) -> None:
        tiny = cls(
            KnotGrid.tiny(),
            tables=np.zeros((1, 3), np.float32),
            panels=pack(np.zeros((2, GROUP), np.float32))[None],
            first_cells=np.array([0, 1]),
            anchors=np.zeros((1, GROUP), np.float32),
            centres=np.zeros((1, GROUP, 1), np.int16),
            coefficients=np.zeros((1, 1, 1), np.float32),
            settings=np.ones((1, predict_jit.OFFSETS + 2)),
        )
        tiny.predict(np.zeros((1, 1)))
