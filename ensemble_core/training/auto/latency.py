"""Giving up accuracy until one row is answered within a budget."""

import timeit
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.fitted import Blend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.errors import Notice
from ensemble_core.report import Latency, MemberScore
from ensemble_core.scoring.evaluation import defined
from ensemble_core.training import blending
from ensemble_core.training.members import Member
from ensemble_core.training.run import MethodResult, Run

# It takes this long to read a row and write its answer, and to add one member to the blend.
AROUND_MS, COMBINING_MS = 0.015, 0.003


def _one_row_ms(predict: Callable[[Floats], Floats], x: Floats) -> float:
    rows = [x[i : i + 1] for i in range(min(len(x), 15))]
    return 1e3 * float(np.median([timeit.timeit(partial(predict, r), number=1) for r in rows]))


def within_budget(
    run: Run,
    unlimited: MethodResult,
    members: Sequence[Member],
    scores: Sequence[MemberScore],
    blend: Callable[[HeldOutMatrix], Blend],
) -> MethodResult:
    """If the model is too slow, serve one fold model for each member, and drop slow members."""
    budget, x = run.spec.max_latency_ms, run.data.x
    assert budget is not None
    result = unlimited
    before = after = AROUND_MS + _one_row_ms(unlimited.ensemble.outputs, x)
    if before > budget:
        kept = _affordable(run, members, blend, budget - AROUND_MS)
        fitted = blending.combine(run, blending.held_out_matrix(run, kept), blend)
        singles = [kept[position].folds[-1][1] for position in fitted.final.members]
        result = blending.make_result(
            run, kept, scores, fitted, singles, "a blend with convex weights"
        )
        after = AROUND_MS + _one_row_ms(result.ensemble.outputs, x)
        run.cut_short = True  # Timings chose these members, so a rerun may differ.
    if after > budget:
        message = (
            f"The quickest model takes {after:.3g} ms a row, over the budget of {budget:g} ms."
        )
        run.notices.append(Notice("latency_over_budget", message))
    score = defined(run.score(unlimited.held_out.rows, unlimited.held_out.predictions))
    latency = Latency(
        budget_ms=budget, one_row_ms=after, unlimited_one_row_ms=before, unlimited_score=score
    )
    return replace(result, latency=latency)


def _affordable(
    run: Run, members: Sequence[Member], blend: Callable[[HeldOutMatrix], Blend], budget: float
) -> list[Member]:
    """Drop the member with the least weight for its time, until the blend's members fit."""
    cost = [
        COMBINING_MS + _one_row_ms(member.folds[-1][1].predict, run.data.x) for member in members
    ]
    kept = [p for p in range(len(members)) if cost[p] <= budget] or [int(np.argmin(cost))]
    while True:
        fitted = blend(blending.held_out_matrix(run, [members[p] for p in kept]))
        used = {kept[p]: w for p, w in zip(fitted.members, fitted.weights, strict=True)}
        if len(used) == 1 or sum(cost[p] for p in used) <= budget:
            return [members[p] for p in used]
        kept.remove(min(used, key=lambda p: used[p] / cost[p]))
