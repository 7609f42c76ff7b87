"""Permutation importance: how much worse the held-out score gets with a column shuffled."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import columns_of
from ensemble_core.report import Importance
from ensemble_core.threads import blocks
from ensemble_core.training.run import MethodResult, Run

MOST_ROWS = 1000
FEWEST_ROWS = 300
MOST_CELLS = 50_000_000
CELLS_AT_ONCE = 10_000_000
# More columns than this are first shuffled in groups, and the best quarter of the groups go on.
MOST_COLUMNS = 256
GROUPS = 128


def importances(run: Run, result: MethodResult) -> list[Importance]:
    data, goal = run.data, run.goal
    columns = {c: each for c, each in columns_of(data.features).items() if c != run.spec.exposure}
    if not len(result.held_out.rows) or not columns:
        return []
    # This makes about one more pass over the table, which costs far less than the training.
    count = int(np.clip(data.rows // len(columns), FEWEST_ROWS, MOST_ROWS))
    cells_a_row = min(len(columns), 2 * MOST_COLUMNS) * len(data.features)
    count = max(20, min(count, MOST_CELLS // cells_a_row))
    rng = np.random.default_rng(run.spec.seed)
    rows, weight = _choose_rows(run, result.held_out.rows, count, rng)
    x, donors = data.x[rows], data.x[rng.choice(data.rows, len(rows), replace=False)]

    def errors_with(shuffles: list[Indices]) -> Floats:
        errors = []
        cells = x.size + 4 * len(x) * data.outputs  # Predictions are copied a few times.
        for block in blocks(len(shuffles), max(1, CELLS_AT_ONCE // cells)):
            altered = np.tile(x, (len(shuffles[block]), 1, 1))
            for table, features in zip(altered, shuffles[block], strict=True):
                table[:, features] = donors[:, features]
            predicted = result.replay(altered.reshape(-1, x.shape[1]), np.tile(rows, len(altered)))
            errors += [
                goal.scorer.error(goal.y[rows], goal.in_units(rows, each), weight)
                for each in np.split(predicted, len(altered))
            ]
        return np.array(errors)

    names = list(columns)
    while len(names) > MOST_COLUMNS:
        groups = [names[first::GROUPS] for first in range(GROUPS)]
        errors = errors_with([np.concatenate([columns[n] for n in group]) for group in groups])
        best = np.argsort(-errors, kind="stable")[: GROUPS // 4]
        names = [name for group in best for name in groups[group]]
    whole, *shuffled = errors_with([np.empty(0, np.int64), *map(columns.__getitem__, names)])
    if not math.isfinite(whole):
        return []
    found = [
        Importance(column=c, importance=e - whole) for c, e in zip(names, shuffled, strict=True)
    ]
    return sorted(found, key=lambda each: -each.importance)


def _choose_rows(
    run: Run, held_out: Indices, count: int, rng: np.random.Generator
) -> tuple[Indices, Floats]:
    """Rare classes, and rare values other than 0, are drawn more often, and weighted back down."""
    data, weight = run.data, run.goal.weight
    if len(held_out) <= count:
        return held_out, weight[held_out]
    stratum = (data.y[held_out] if data.n_classes else data.y[held_out] == 0).astype(np.int64)
    sizes = np.bincount(stratum)
    picked = np.argpartition(rng.random(len(held_out)) * np.sqrt(sizes[stratum]), count)[:count]
    stands_for = sizes[stratum[picked]] / np.bincount(stratum[picked])[stratum[picked]]
    return held_out[picked], weight[held_out[picked]] * stands_for
