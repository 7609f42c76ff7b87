"""Starting a series' forecast from its latest value.

One set of weights serves every distance ahead, and most rows lie far ahead. Where a series wanders,
the next few steps are then predicted worse than its latest value would predict them.
"""

from dataclasses import asdict

import numpy as np

from ensemble_core.combiners.fitted import AnchoredBlend, Blend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.validation.sampling import at_most

MOST_ROWS = 20_000
HALF_LIVES = 12  # This many are tried, from a fraction of a step to twice the horizon.


def anchored(blend: Blend, matrix: HeldOutMatrix, latest: int, distance: int) -> Blend:
    """`latest` and `distance` are positions of features. The blend is kept if it does best."""
    matrix = matrix.take(at_most(len(matrix.rows), MOST_ROWS))
    predictions, x = list(map(matrix.of_member, blend.members)), matrix.data.x[matrix.rows]
    steps = x[:, distance]
    band = np.log2(steps).astype(np.int64)
    choices = [
        AnchoredBlend(**asdict(blend), latest=latest, distance=distance, half_life=half_life)
        for half_life in np.geomspace(0.3, 2 * steps.max(), HALF_LIVES).tolist()
    ]

    def loss(choice: Blend) -> float:
        """Each doubling of the distance counts alike, however small its errors are."""
        losses = matrix.weight * matrix.row_losses(choice.combine(predictions, x))
        return float(np.log(np.maximum(np.bincount(band, losses), 1e-300)).sum())

    return min([blend, *choices], key=loss)
