"""Which fitted copies of each chosen member the model serves.

Refits have seen every row, so they go first. Fold models stand in for those that time leaves out.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ensemble_core import awake
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Learner, Sample
from ensemble_core.learners.fitting import fit_alone
from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import to_stored
from ensemble_core.training import blending
from ensemble_core.training.auto.search import Entry, Search
from ensemble_core.training.members import Member
from ensemble_core.training.run import Run
from ensemble_core.validation.sampling import child_seeds

# The copies keep within this size, unless one of each member exceeds it.
BYTES, BYTES_A_ROW = 11e6, 200
# With fewer units, fits follow the noise, so half the copies are fold models, which differ more.
FEW_UNITS = 2500


def refits_all(run: Run) -> bool:
    """Check whether only refits should be served.

    These fold models have missed the latest rows or a large part, or are too many to serve.
    """
    given, is_dated = run.spec.validation, run.splitter.time is not None
    return is_dated or bool(given.fraction or given.kind in ("holdout", "loo"))


def served(run: Run, search: Search, chosen: Sequence[int]) -> list[Predictor]:
    entries, members = [search.tried[p] for p in chosen], [search.members[p] for p in chosen]
    has_folds = len(search.splits) > 1
    only_refits = [
        p
        for p, each in enumerate(entries)
        if refits_all(run) or (each.candidate.refit and has_folds)
    ]
    others = [[predictor for _, predictor in member.folds] for member in members]
    first_refits = blending.refitted(run, [members[p] for p in only_refits])
    for position, predictor in zip(only_refits, first_refits, strict=True):
        others[position] = [predictor]
    counts = _counts(run, entries, others)
    if len(np.unique(run.data.units)) < FEW_UNITS:
        wanted = [max(n // 2, n - len(own)) for n, own in zip(counts, others, strict=True)]
    else:
        wanted = [count - (p in only_refits) for p, count in enumerate(counts)]
    seconds = list(map(search.refit_seconds, entries))
    copies = [
        [*refits, *own][:count]
        for refits, own, count in zip(
            _refits(run, members, wanted, seconds), others, counts, strict=True
        )
    ]
    return [each[0].join(each) for each in copies]


def _counts(run: Run, entries: Sequence[Entry], copies: Sequence[list[Predictor]]) -> list[int]:
    """Share out the copies. If they are too large, drop those of least weight for their bytes."""
    weights = np.array([each.weight for each in entries])
    counts = np.array([each.candidate.copies(each.weight) for each in entries])
    # Copies share some of their arrays, so a second one adds less than the first.
    first = np.array([_size(to_stored(own[0])) for own in copies])
    further = np.array([_size(to_stored(own[0].join(own[:1] * 2))) for own in copies]) - first
    while (first + further * (counts - 1)).sum() > BYTES + BYTES_A_ROW * run.data.rows:
        if counts.max() == 1:
            break
        worth = weights / counts**2 / (further + 1)
        counts[np.where(counts > 1, worth, math.inf).argmin()] -= 1
    return [int(count) for count in counts]


def _size(stored: Any) -> int:
    if isinstance(stored, dict | list):
        return sum(map(_size, stored.values() if isinstance(stored, dict) else stored))
    return stored.nbytes if isinstance(stored, np.ndarray) else 0


def _refits(
    run: Run, members: Sequence[Member], wanted: Sequence[int], seconds: Sequence[float]
) -> list[list[Predictor]]:
    """Refit each member with several seeds, as far as time allows. The heaviest go first."""
    turns = sorted(
        (turn / count, -count, p) for p, count in enumerate(wanted) for turn in range(count)
    )
    order, everything = [p for *_, p in turns], np.ones(run.data.rows)
    tasks = (
        (members[p].learner, Sample(everything, seed, deadline=run.deadline), seconds[p])
        for p, seed in zip(order, child_seeds(run.spec.seed + 1, len(order)), strict=True)
    )
    refits: list[list[Predictor]] = [[] for _ in members]
    for position, predictor in zip(order, list(run.in_parallel(_refit, tasks)), strict=True):
        run.cut_short |= predictor is None
        refits[position] += [predictor] if predictor else []
    return refits


def _refit(data: TrainingSet, learner: Learner, sample: Sample, seconds: float) -> Predictor | None:
    if awake.now() + seconds > sample.deadline:
        return None
    fit = fit_alone(learner, data, sample)
    return None if fit.cut_short else fit.predictor
