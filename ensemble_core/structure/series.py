"""Finding the columns that, with a time column, divide a table into series."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from math import prod

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.series.clock import gaps_within, usual_gap
from ensemble_core.structure.columns import can_be_key, correlation
from ensemble_core.tables import Table
from ensemble_core.validation.columns import joined

MOST_KEY_COLUMNS = 3
MOST_CANDIDATES = 10
MOST_ROWS = 40_000
FEWEST_TIMES = 6
# Some rows may share their series and their time, as in the hour when clocks go back.
LEAST_UNIQUE = 0.95


def regular_series(table: Table, names: Sequence[str], times: Floats) -> tuple[str, ...] | None:
    """Return the columns that name a series, none for a single series, or None for no series."""
    rows, moments = _latest_rows(times)
    times = times[rows]
    codes = {name: table.codes(name)[rows] for name in names if can_be_key(table, name)}
    continuity = {name: _continuity(each, moments) for name, each in codes.items()}
    likely = sorted(codes, key=lambda name: -continuity[name])[:MOST_CANDIDATES]
    rows_a_moment = len(rows) / np.count_nonzero(np.bincount(moments))
    for size in range(MOST_KEY_COLUMNS + 1):
        regularity = {
            key: _regularity(joined([codes[name] for name in key], len(rows)), times)
            for key in combinations([name for name in names if name in likely], size)
            if prod(table.profile(name).distinct for name in key) >= LEAST_UNIQUE * rows_a_moment
            and _is_unique([moments, *(codes[name] for name in key)])
        }
        if regularity and max(regularity.values()) >= 0.5:
            return max(regularity, key=regularity.__getitem__)
    return None


def _latest_rows(times: Floats) -> tuple[Indices, Indices]:
    """Return the rows of the latest moments, which are enough to judge by, and their moments."""
    rows = np.flatnonzero(~np.isnan(times))
    moments = np.unique(times[rows], return_inverse=True)[1]
    is_late = moments >= min(np.sort(moments)[-MOST_ROWS:][0], moments.max() - 2 * FEWEST_TIMES)
    return rows[is_late], moments[is_late]


def _continuity(codes: Indices, moments: Indices) -> float:
    """Rate a column by how many of its values, and what share, go on to the next moment."""
    cells = np.unique((codes + 1) * (moments.max() + 2) + moments)
    continued = np.count_nonzero(np.diff(cells) == 1)
    return float(continued * (continued / len(cells)) ** 4)


def _is_unique(codes: Sequence[Indices], least: float = LEAST_UNIQUE) -> bool:
    """Rule out most keys with one sort. Products that overflow still tell rows apart."""
    cells = np.sort(reduce(lambda cells, each: cells * (each.max() + 2) + each + 1, codes))
    return bool(np.count_nonzero(np.diff(cells)) + 1 >= least * len(cells))


def _regularity(key: Indices, times: Floats) -> float:
    """Return the share of rows that follow the last of their series by the usual gap."""
    gaps = gaps_within(key, times)
    if not len(gaps) or len(key) < FEWEST_TIMES * (key.max() + 1):
        return 0.0
    return usual_gap(gaps)[1] * len(gaps) / len(key)


def irregular_series(
    table: Table, names: Sequence[str], times: Floats, targets: Floats
) -> tuple[str, ...] | None:
    """With irregular steps, only a target that follows its own last value shows a series."""
    rows, moments = _latest_rows(times)
    times, targets = times[rows], targets[rows]
    keys: dict[tuple[str, ...], Indices] = {(): np.zeros(len(times), np.int64)}
    for name in names:
        if table.profile(name).distinct < len(rows) / 20 and can_be_key(table, name):
            keys[name,] = table.codes(name)[rows] + 1
    found, best = None, 0.3
    for columns, key in keys.items():
        if not _is_unique([moments, key], 0.8):
            continue
        order = np.lexsort((times, key))
        follows = key[order[1:]] == key[order[:-1]]
        later, earlier = order[1:][follows], order[:-1][follows]
        # A category with a mean of its own is no series, so each mean is taken out first.
        sizes = np.maximum(np.bincount(key), 1)
        means = np.column_stack([np.bincount(key, each) / sizes for each in targets.T])
        centred = targets - means[key]
        if (memory := correlation(centred[later], centred[earlier])) > best:
            found, best = columns, memory + 0.05
    return found
