"""The method `auto`, which searches the portfolio and combines what it found."""

from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend, best_weights, calibrated
from ensemble_core.combiners.fitted import Blend
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.combiners.layers import fit_stack
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.predictor import Predictor
from ensemble_core.training import blending
from ensemble_core.training.auto.extra_members import with_extra
from ensemble_core.training.auto.latency import within_budget
from ensemble_core.training.auto.portfolio import candidates, choose_splitter
from ensemble_core.training.auto.search import Search
from ensemble_core.training.auto.series import series_candidates
from ensemble_core.training.default_members import DEFAULT_META
from ensemble_core.training.missing_library import can_train
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.sampling import at_most

# A lighter member would cost time in every prediction and gain next to nothing.
LEAST_WEIGHT = 0.03
# The same holds for averaging more fold models than this.
SERVED_FOLDS = 5
MOST_BLEND_ROWS = 50_000
# A second layer must beat the blend by this many standard errors.
CONVINCING = 2.0


def train_auto(run: Run) -> MethodResult:
    run.splitter = choose_splitter(run)
    deadline = share_of_time(run.deadline, _search_share(run))
    usual = candidates(run)
    tried = usual if run.series is None else series_candidates(run.series, usual)
    tried = [each for each in tried if each.learner.keeps_monotone(run.data.outline)]
    tried = [each for each in tried if can_train(run, each.learner)]
    tried = with_extra(tried, run.spec.members) if run.spec.members else tried
    search = Search(run, tried, partial(_weights, run), deadline)
    search.complete()
    run.report_progress(0.75, "Combining the members")
    members, matrix = search.members, blending.held_out_matrix(run, search.members)
    scores = [blending.score_of(run, member.learner, member) for member in members]
    blend = partial(_calibrated_blend, run)
    fitted, in_words = blending.combine(run, matrix, blend), "a blend with convex weights"
    if stack := _convincing_stack(run, matrix, fitted):
        fitted, in_words = stack, f"a stack under {DEFAULT_META.learner}"
    predictors = _served(run, search, fitted.final.members)
    result = blending.make_outcome(run, members, scores, fitted, predictors, in_words)
    if run.spec.max_latency_ms is not None:
        unrepeated = [entry.first for entry in search.tried if entry.first]
        return within_budget(run, result, unrepeated, scores, blend)
    return result


def _refits_all(run: Run) -> bool:
    """These fold models have missed the latest rows or a large part, or are too many to serve."""
    given, is_dated = run.spec.validation, run.splitter.time is not None
    return is_dated or bool(given.fraction or given.kind in ("holdout", "loo"))


def _search_share(run: Run) -> float:
    """The rest of the time is for the refit, which costs about as much as two backtests."""
    return max(0.5, 1 - 1.5 / (len(run.splitter.origins) or 1)) if _refits_all(run) else 0.96


def _served(run: Run, search: Search, chosen: tuple[int, ...]) -> list[Predictor]:
    members, folds = search.members, len(search.splits)
    refit = [
        p for p in chosen if _refits_all(run) or (search.tried[p].candidate.refit and folds > 1)
    ]
    whole = dict(zip(refit, blending.refitted(run, [members[p] for p in refit]), strict=True))
    return [whole.get(p) or members[p].averaged(SERVED_FOLDS) for p in chosen]


def _weights(run: Run, matrix: HeldOutMatrix) -> Floats:
    matrix = matrix.take(at_most(len(matrix.rows), MOST_BLEND_ROWS))
    weights = best_weights(matrix, run.scorer)
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def _calibrated_blend(run: Run, matrix: HeldOutMatrix) -> Blend:
    blend = as_blend(_weights(run, matrix))
    return calibrated(blend, matrix.take(at_most(len(matrix.rows), MOST_BLEND_ROWS)))


def _convincing_stack(run: Run, matrix: HeldOutMatrix, blend: CrossFit) -> CrossFit | None:
    """Return a second layer if it clearly beats the blend on rows that neither was fitted on."""
    used = blend.final.members
    if len(used) < 2 or len(blend.rows) < 200 or run.is_past(run.deadline):
        return None
    deadline = share_of_time(run.deadline, 0.5)
    strategy = partial(
        fit_stack, meta=DEFAULT_META, members=used, seed=run.spec.seed, deadline=deadline
    )
    stack = blending.combine(run, matrix, strategy)
    y, weight = run.data.y[blend.rows], run.data.weight[blend.rows]
    scored = matrix.take(np.searchsorted(matrix.rows, blend.rows))
    gains = weight * (scored.row_losses(blend.predictions) - scored.row_losses(stack.predictions))
    by_unit = np.bincount(run.data.units[blend.rows], gains - gains.mean())
    is_clear = gains.sum() > CONVINCING * np.linalg.norm(by_unit)
    before, after = (run.scorer.error(y, each.predictions, weight) for each in (blend, stack))
    return stack if is_clear and after < before and not run.is_past(deadline) else None
