"""Neural networks: an embedding of each feature, then dense layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.mlp import predict_jit
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.embedding import KnotGrid
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.linalg_jit import pack, packed_size
from ensemble_core.learners.shared.links_jit import IDENTITY, VOTE


@dataclass(frozen=True)
class MlpPredictor(Predictor):
    kind = "network"

    grid: KnotGrid
    tables: Singles  # The shape is (copies, cells).
    sizes: Indices  # These are the widths of the embedded input, each hidden layer and the output.
    panels: Singles  # Each copy has its packed layers in order.
    units: Floats  # Each copy has an offset and a scale for its outputs.
    link: int

    def check(self, widths: Widths) -> None:
        shaped(self.tables, None, self.grid.cells)
        shaped(self.sizes, None)
        within(self.sizes[1:], start=1)
        inputs, *layers = self.sizes.tolist()
        require(self.copies, inputs == self.grid.width, layers[-1] == widths.outputs)
        shaped(self.panels, self.copies, packed_size(inputs, *layers))
        shaped(self.units, self.copies, 2)
        within(self.link, VOTE + 1)

    @property
    def copies(self) -> int:
        return len(self.tables)

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        chosen = slice(None) if copies is None else slice(copies.start, copies.stop)
        tables, panels, units = self.tables[chosen], self.panels[chosen], self.units[chosen]
        grid, out = self.grid, np.zeros((len(x), self.sizes[-1]))
        predict_jit.predict(
            x, grid.layout, grid.knots, tables, self.sizes, panels, units, self.link, out
        )
        return out

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return replace(
            parts[0],
            tables=np.concatenate([part.tables for part in parts]),
            panels=np.concatenate([part.panels for part in parts]),
            units=np.concatenate([part.units for part in parts]),
        )

    @classmethod
    def warm(cls) -> None:
        table, panels = np.zeros((1, 3), np.float32), pack(np.zeros((2, 1), np.float32))[None]
        tiny = cls(KnotGrid.tiny(), table, np.array([1, 1]), panels, np.ones((1, 2)), IDENTITY)
        tiny.predict(np.zeros((1, 1)))
