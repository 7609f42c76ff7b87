"""The method `auto`, which searches the portfolio and combines what it found."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend, best_weights, calibrated
from ensemble_core.combiners.fitted import AnchoredBlend, Blend
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.training import blending
from ensemble_core.training.auto.copies import refits_all, served
from ensemble_core.training.auto.extra_members import with_extra
from ensemble_core.training.auto.groups import group_candidates
from ensemble_core.training.auto.latency import within_budget
from ensemble_core.training.auto.portfolio import candidates, choose_splitter
from ensemble_core.training.auto.search import Search
from ensemble_core.training.auto.second_layer import second_layer
from ensemble_core.training.auto.series import series_candidates
from ensemble_core.training.members import Member
from ensemble_core.training.missing_library import can_train
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.sampling import at_most

# A lighter member would cost time in every prediction and gain next to nothing.
LEAST_WEIGHT = 0.03
MOST_BLEND_ROWS = 50_000
MOST_CELLS = 5_000_000  # Weights are fitted on at most this many rows times outputs.


def train_auto(run: Run) -> MethodResult:
    run.splitter = choose_splitter(run)
    deadline = share_of_time(run.deadline, _search_share(run))
    usual = candidates(run)
    if run.series is None:
        tried = usual + group_candidates(run.data, usual)
    else:
        tried = series_candidates(run.series, usual)
    tried = [each for each in tried if each.learner.keeps_monotone(run.data.outline)]
    tried = [each for each in tried if can_train(run, each.learner)]
    tried = with_extra(tried, run.spec.members) if run.spec.members else tried
    search = Search(run, tried, partial(_weights, run), deadline)
    search.complete()
    run.report_progress(0.75, "Combining the members")
    members, matrix = search.members, blending.held_out_matrix(run, search.members)
    scores = [blending.score_of(run, member.learner, member) for member in members]
    fitted, in_words = _best_combiner(run, matrix)
    if run.series and (alone := _better_baseline(run, members, matrix, fitted)):
        fitted, in_words = alone, "a simple forecast alone, since no blend did better"
    predictors = served(run, search, fitted.final.members)
    result = blending.make_result(run, members, scores, fitted, predictors, in_words)
    if run.spec.max_latency_ms is not None:
        unrepeated = [entry.first for entry in search.tried if entry.first]
        return within_budget(run, result, unrepeated, scores, partial(_calibrated_blend, run))
    return result


def _search_share(run: Run) -> float:
    """The rest of the time is for the refit, which costs about as much as two backtests."""
    return max(0.5, 1 - 1.5 / (len(run.splitter.origins) or 1)) if refits_all(run) else 0.96


def _weights(run: Run, matrix: HeldOutMatrix) -> Floats:
    most = min(MOST_BLEND_ROWS, MOST_CELLS // run.data.outputs)
    matrix = matrix.take(at_most(len(matrix.rows), most))
    weights = best_weights(matrix, run.scorer)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def _calibrated_blend(run: Run, matrix: HeldOutMatrix) -> Blend:
    blend = as_blend(_weights(run, matrix))
    blend = calibrated(blend, matrix.take(at_most(len(matrix.rows), MOST_BLEND_ROWS)))
    return blend if run.series is None else run.series.anchored(blend, matrix)


def _best_combiner(run: Run, matrix: HeldOutMatrix) -> tuple[CrossFit, str]:
    fit_blend = partial(_calibrated_blend, run)
    blend = blending.combine(run, matrix, fit_blend)
    if layer := second_layer(run, matrix, blend, fit_blend):
        return layer
    if isinstance(blend.final, AnchoredBlend):
        return blend, "a blend with convex weights, starting from the latest value"
    return blend, "a blend with convex weights"


def _better_baseline(
    run: Run, members: Sequence[Member], matrix: HeldOutMatrix, fitted: CrossFit
) -> CrossFit | None:
    """A few backtests can mislead any weights, as on a series that only wanders."""
    rows, scored = fitted.rows, matrix.take(np.searchsorted(matrix.rows, fitted.rows))
    errors = {
        position: run.scorer.error(scored.y, scored.of_member(position), scored.weight)
        for position, member in enumerate(members)
        if member.learner.name in ("last_value", "latest_level", "last_cycle") and len(rows)
    }
    best = min(errors, key=errors.__getitem__, default=None)
    if best is None or run.scorer.error(scored.y, fitted.predictions, scored.weight) < errors[best]:
        return None
    return blending.combine(run, matrix, lambda _: Blend((best,), (1.0,)), learns=False)
