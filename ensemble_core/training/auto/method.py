"""The method `auto`, which searches the portfolio and combines what it found."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend, best_weights, calibrated
from ensemble_core.combiners.correction import corrected
from ensemble_core.combiners.fitted import AnchoredBlend, Blend, Combiner
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.combiners.layers import fit_stack
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.training import blending
from ensemble_core.training.auto.copies import refits_all, served
from ensemble_core.training.auto.extra_members import with_extra
from ensemble_core.training.auto.groups import group_candidates
from ensemble_core.training.auto.latency import within_budget
from ensemble_core.training.auto.portfolio import candidates, choose_splitter
from ensemble_core.training.auto.search import Search
from ensemble_core.training.auto.series import series_candidates
from ensemble_core.training.default_members import DEFAULT_META
from ensemble_core.training.members import Member
from ensemble_core.training.missing_library import can_train
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.sampling import at_most

# A lighter member would cost time in every prediction and gain next to nothing.
LEAST_WEIGHT = 0.03
FEWEST_TO_STACK, FEWEST_TO_CORRECT = 200, 2000  # These count held-out rows.
MOST_BLEND_ROWS = 50_000
MOST_CELLS = 5_000_000  # Weights are fitted on at most this many rows times outputs.
# A second layer must beat the blend by this many standard errors.
CONVINCING = 2.0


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
    """A second layer must clearly beat the blend, on rows that neither was fitted on."""
    blend = blending.combine(run, matrix, partial(_calibrated_blend, run))
    for in_words, fit_layer in _second_layers(run, blend).items():
        deadline = share_of_time(run.deadline, 0.4)
        if run.is_past(run.deadline):
            break
        layer = blending.combine(run, matrix, partial(fit_layer, deadline=deadline))
        if _is_convincing(run, matrix, blend, layer) and not run.is_past(deadline):
            return layer, in_words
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


def _second_layers(run: Run, blend: CrossFit) -> dict[str, Callable[..., Combiner]]:
    data, used, seed = run.data, blend.final.members, run.spec.seed
    layers: dict[str, Callable[..., Combiner]] = {}
    if len(used) < 2 or len(blend.rows) < FEWEST_TO_STACK:
        return layers

    def fit_correction(matrix: HeldOutMatrix, deadline: float) -> Combiner:
        return corrected(_calibrated_blend(run, matrix), matrix, seed, deadline)

    is_plain = not data.n_classes and data.loss == SQUARED_ERROR and not data.outline.is_monotone
    if is_plain and len(blend.rows) >= FEWEST_TO_CORRECT and run.splitter.time is None:
        layers["a blend with convex weights, corrected by boosting"] = fit_correction
    if data.outputs > 2 and blend.predictions.size > MOST_CELLS:
        return layers  # A stack would take many times the memory of the members' predictions.
    stack = partial(fit_stack, meta=DEFAULT_META, members=used, seed=seed)
    return layers | {f"a stack under {DEFAULT_META.learner}": stack}


def _is_convincing(run: Run, matrix: HeldOutMatrix, blend: CrossFit, layer: CrossFit) -> bool:
    scored = matrix.take(np.searchsorted(matrix.rows, blend.rows))
    y, weight = scored.y, scored.weight
    gains = weight * (scored.row_losses(blend.predictions) - scored.row_losses(layer.predictions))
    by_cluster = np.bincount(run.splitter.clusters(blend.rows), gains - gains.mean())
    before, after = (run.scorer.error(y, each.predictions, weight) for each in (blend, layer))
    return bool(gains.sum() > CONVINCING * np.linalg.norm(by_cluster)) and after < before
