"""Shapley values, which give each column its share of the step from a typical row to this one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Feature, columns_of
from ensemble_core.model.answer import Explanation
from ensemble_core.threads import blocks
from ensemble_core.validation.sampling import at_most

TYPICAL_ROWS = 32
MOST_EXACT_COLUMNS = 5
TRIALS_A_ROW = 1300
MOST_TRIALS = 2_000_000
MOST_CELLS = 500_000_000
CELLS_AT_ONCE = 2_000_000


def typical_rows(x: Floats, predict: Callable[[Floats], Floats]) -> Floats:
    """Choose rows from low predictions to high, so that their mean is near the table's."""
    x = x[at_most(len(x), 512)]
    outputs = predict(x)
    order = np.lexsort((outputs[:, -1], outputs.argmax(1)))
    return x[order[_midpoints(len(x), min(len(x), TYPICAL_ROWS))]]


def _midpoints(rows: int, count: int) -> Indices:
    return ((np.arange(count) + 0.5) * rows / count).astype(np.int64)


@dataclass(frozen=True)
class _Trials:
    """Mixtures of the row to explain with typical rows, and how their predictions add up."""

    own: Mask  # For each trial, it marks the columns that keep the row's own value.
    typical: Indices  # This typical row gives the other columns.
    # Each step is one column turning from typical to own between two trials.
    column: Indices
    before: Indices
    after: Indices
    weight: Floats


def _exact(columns: int, typical: int) -> _Trials:
    subsets = 2**columns
    own = (np.arange(subsets * typical)[:, None] >> np.arange(columns) & 1).astype(np.bool_)
    before, column = np.nonzero(~own)
    by_size = np.array([1 / (columns * math.comb(columns - 1, size)) for size in range(columns)])
    weight = by_size[own.sum(1)[before]] / typical
    return _Trials(
        own, np.arange(len(own)) // subsets, column, before, before + (1 << column), weight
    )


def _sampled(columns: int, typical: int) -> _Trials:
    """Each typical row walks to the row in a random order of columns, and in its reverse."""
    pairs = min(typical, max(2, TRIALS_A_ROW // (2 * columns)))
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(columns), (pairs, 1)), axis=1)
    orders = np.vstack([orders, orders[:, ::-1]])
    own = orders.argsort(1)[:, None, :] < np.arange(columns + 1)[:, None]
    before = (np.arange(len(orders))[:, None] * (columns + 1) + np.arange(columns)).ravel()
    starts = np.repeat(np.tile(_midpoints(typical, pairs), 2), columns + 1)
    weight = np.full(len(before), 1 / len(orders))
    return _Trials(own.reshape(-1, columns), starts, orders.ravel(), before, before + 1, weight)


@lru_cache(maxsize=8)
def _trials(columns: int, typical: int) -> _Trials:
    return (_exact if columns <= MOST_EXACT_COLUMNS else _sampled)(columns, typical)


def explain(
    predict: Callable[[Floats], Floats],
    features: Sequence[Feature],
    typical: Floats,
    x: Floats,
    outputs: Indices,
) -> list[Explanation]:
    """Explain each row. `outputs` says which column of its prediction to explain."""
    columns = list(columns_of(features))
    trials = _trials(len(columns), len(typical))
    count = len(trials.own)
    limit = max(1, min(MOST_TRIALS // count, MOST_CELLS // (count * len(features))))
    if len(x) > limit:
        raise InputError(f"This model explains at most {limit:,} rows a request, not {len(x):,}.")
    place = {column: position for position, column in enumerate(columns)}
    column_of = np.array([place[feature.column] for feature in features])
    starts = ~trials.own.any(1)
    explanations = []
    for row, output in zip(x, outputs, strict=True):
        values = np.empty(count)
        for part in blocks(count, max(1, CELLS_AT_ONCE // len(features))):
            mixed = np.where(
                trials.own[part].take(column_of, 1), row, typical[trials.typical[part]]
            )
            values[part] = predict(mixed)[:, output]
        steps = trials.weight * (values[trials.after] - values[trials.before])
        shares = np.bincount(trials.column, steps, len(columns)).tolist()
        explanations.append(
            Explanation(float(values[starts].mean()), dict(zip(columns, shares, strict=True)))
        )
    return explanations
