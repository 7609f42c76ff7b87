"""The compiled loop that checks stored trees. `predict_jit` describes their layout."""

import numpy as np

from ensemble_core.arrays import Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.trees.predict_jit import FEATURE_SHIFT, NODE, WHOLE


@compiled
def are_sound(words: np.ndarray, starts: Indices, features: int, outputs: int) -> bool:
    """Tell whether every walk tests real features, stays in its tree and ends at a leaf."""
    for number in range(len(starts) - 1):
        tree = words[starts[number] : starts[number + 1]]
        is_node = np.zeros(len(tree), np.bool_)
        is_node[0] = True
        for at in range(len(tree)):
            if not is_node[at]:
                continue
            if at + NODE > len(tree) or not 0 <= tree[at] >> FEATURE_SHIFT < features:
                return False
            for link in tree[at + 1 : at + NODE]:
                if link >= 0:
                    if not at < at + link < len(tree):
                        return False
                    is_node[at + link] = True
                elif 2 < outputs <= ~link and not _are_shares(tree, ~link - outputs, outputs):
                    return False
    return True


@compiled
def _are_shares(tree: np.ndarray, start: int, classes: int) -> bool:
    given = 0
    for at in range(start, min(start + 2 * classes, len(tree) - 1), 2):
        if not 0 <= tree[at] < classes:
            return False
        given += tree[at + 1]
        if given >= WHOLE:
            return True
    return False
