"""Convert a LightGBM booster to `BoostedTrees`."""

import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import TrainingError
from ensemble_core.learners.boosting.booster import FittedBooster, spaced
from ensemble_core.learners.boosting.predict_jit import LEAF_ZERO
from ensemble_core.learners.boosting.predictor import MAX_COLUMNS, BoostedTrees, DerivedFeatures
from ensemble_core.learners.shared.bins import shared_codes

if TYPE_CHECKING:
    from lightgbm import Booster

# LightGBM writes a text of over a megabyte twice, and other fits wait while one is parsed.
_LEAVES_PER_TEXT = 5000
_CHECKED_ROWS = 24
_CATEGORICAL, _MISSING_GOES_LEFT, _KNOWS_MISSING = 1, 2, 8  # These are bits of `decision_type`.


@dataclass(frozen=True)
class _ModelText:
    """The lines of LightGBM's model text that matter, each run together over all the trees."""

    num_leaves: Indices
    split_feature: Indices
    threshold: Floats
    decision_type: Indices
    left_child: Indices  # A child is a split of the same tree, or `~leaf`.
    right_child: Indices
    leaf_value: Floats
    # Each categorical split has 32-bit words, of which the last holds its level's bit.
    cat_threshold: Indices


def convert(boosted: FittedBooster) -> BoostedTrees:
    inputs, objective, text = boosted.inputs, boosted.objective, _read(boosted.booster)
    shifts, thresholds = _byte_tests(text, inputs.centres)
    keys, columns = np.unique(inputs.sources[text.split_feature] << 8 | shifts, return_inverse=True)
    if len(keys) > MAX_COLUMNS:
        raise TrainingError(
            f"Boosting used more than {MAX_COLUMNS:,} columns and category levels; "
            "give it fewer `features` or `rounds`."
        )
    unit = max(np.abs(text.leaf_value).max(), 1e-30) / (-LEAF_ZERO - 1)
    leaves = LEAF_ZERO + np.rint(text.leaf_value / unit).astype(np.int64)
    sizes, nodes = _lay_out(text, columns << 16 | thresholds << 8, leaves, len(objective.start))

    # Only the derived features that a split uses are kept.
    sources, features = keys >> 8, len(inputs.data.features)
    kept, renumbered = np.unique(sources[sources >= features], return_inverse=True)
    sources[sources >= features] = features + renumbered
    return BoostedTrees(
        edges=shared_codes(inputs.data).edges,
        contents=np.array([[len(sizes), len(keys), len(kept), objective.link]]),
        scales=np.array([[unit * objective.gain, *objective.start]]),
        sizes=sizes.astype(np.uint8),
        nodes=nodes.astype(np.int32),
        columns=np.column_stack([sources, keys & 255]).astype(np.int32),
        recipes=DerivedFeatures.join([inputs.derived[i].definition for i in kept - features]),
    )


def verify(trees: BoostedTrees, boosted: FittedBooster) -> None:
    rows = spaced(boosted.inputs.rows, _CHECKED_ROWS)
    expected, found = boosted.predict(rows), trees.predict(boosted.inputs.data.x[rows])
    rounding = trees.scales[0, 0] * len(trees.sizes)
    if not np.allclose(found, expected, 1e-9 + rounding / boosted.objective.gain, rounding):
        raise TrainingError("The boosted trees predict differently in array form than in LightGBM.")


def _read(booster: "Booster") -> _ModelText:
    leaves = booster.params["num_leaves"] * booster.num_model_per_iteration()
    step = _LEAVES_PER_TEXT // leaves + 1
    parts: dict[str, list[np.ndarray]] = {each.name: [] for each in fields(_ModelText)}
    for start in range(0, booster.current_iteration(), step):
        text = booster.model_to_string(step, start)
        for name, arrays in parts.items():
            kind = np.float64 if name in ("threshold", "leaf_value") else np.int64
            lines = filter(None, re.findall(f"\n{name}=(.*)", text))
            arrays.append(np.fromstring(" ".join(lines), kind, sep=" "))
    return _ModelText(**{name: np.concatenate(arrays) for name, arrays in parts.items()})


def _byte_tests(text: _ModelText, centres: Indices) -> tuple[Indices, Indices]:
    """Express each split as `uint8(code - shift) <= threshold`."""
    kinds = text.decision_type
    missing_left = np.where(
        kinds & _KNOWS_MISSING, kinds & _MISSING_GOES_LEFT > 0, text.threshold >= 0
    )
    shifts = np.where(missing_left, 0, 1)
    highest = np.clip(np.floor(text.threshold) + centres[text.split_feature], 0, 255)
    thresholds = highest.astype(np.int64) - shifts

    last_words = np.flatnonzero(text.cat_threshold)
    whole_words = np.diff(last_words, prepend=-1) - 1
    categorical = kinds & _CATEGORICAL > 0
    shifts[categorical] = 32 * whole_words + np.log2(text.cat_threshold[last_words])
    thresholds[categorical] = 0
    return shifts, thresholds


def _lay_out(
    text: _ModelText, tests: Indices, leaves: Indices, chains: int
) -> tuple[Indices, Indices]:
    """Return the trees' sizes and nodes, by chain. Split `i` has children `2i + 1` and `2i + 2`."""
    n_splits = text.num_leaves - 1
    sizes = 2 * n_splits + 1
    order = np.arange(len(sizes)).reshape(-1, chains).T.ravel()
    roots = np.empty_like(sizes)
    roots[order] = _starts(sizes[order])

    tree = np.repeat(np.arange(len(sizes)), n_splits)
    first_split, first_leaf = _starts(n_splits)[tree], _starts(text.num_leaves)[tree]
    left = roots[tree] + 2 * (np.arange(len(tree)) - first_split) + 1
    # A node that is not the child of any split is a root.
    split_places, leaf_places = roots[tree], np.repeat(roots, text.num_leaves)
    for child, place in ((text.left_child, left), (text.right_child, left + 1)):
        is_leaf = child < 0
        split_places[(first_split + child)[~is_leaf]] = place[~is_leaf]
        leaf_places[(first_leaf + ~child)[is_leaf]] = place[is_leaf]

    nodes = np.empty(sizes.sum(), np.int64)
    nodes[split_places] = tests | (left - split_places)
    nodes[leaf_places] = leaves
    return sizes[order], nodes


def _starts(sizes: Indices) -> Indices:
    return np.cumsum(sizes) - sizes
