"""Compiled loops that predict with a neural network. `MlpPredictor` describes the arrays."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.jit.matmul import COLUMNS, ROWS
from ensemble_core.learners.shared.activation_jit import activate
from ensemble_core.learners.shared.embedding_jit import Singles, embed, locate
from ensemble_core.learners.shared.linalg_jit import multiply
from ensemble_core.learners.shared.links_jit import add_linked, average

# This many rows' activations stay in the nearest caches. It must be a multiple of ROWS.
_BLOCK = 48


@compiled(error_model="numpy")
def predict(
    x: Floats,
    layout: Indices,
    knots: Floats,
    tables: Singles,
    sizes: Indices,
    panels: Singles,
    units: Floats,
    link: int,
    out: Floats,
) -> None:
    block, widest = min(_BLOCK, len(x) + ROWS), 0
    for size in sizes:
        widest = max(widest, size)
    places = np.empty((block, len(layout) - 1), np.float32)
    inputs = np.zeros((block, widest + COLUMNS), np.float32)
    sums = np.empty((block, widest + COLUMNS), np.float32)
    scores = np.empty(out.shape[1])
    for first in range(0, len(x), _BLOCK):
        rows = min(_BLOCK, len(x) - first)
        locate(x[first : first + rows], layout, knots, places)
        for copy in range(len(tables)):
            embed(places[:rows], layout, tables[copy], inputs)
            at = 0
            for layer in range(1, len(sizes)):
                at = multiply(inputs, rows, panels[copy], at, sizes[layer - 1], sizes[layer], sums)
                if layer < len(sizes) - 1:
                    for i in range(rows):
                        for k in range(sizes[layer]):
                            inputs[i, k] = activate(sums[i, k])[0]
            for i in range(rows):
                for k in range(len(scores)):
                    scores[k] = units[copy, 0] + units[copy, 1] * sums[i, k]
                add_linked(scores, link, out, first + i)
    average(out, len(tables))
