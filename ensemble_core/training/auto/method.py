"""`auto`: search the portfolio, then combine what was found."""

from functools import partial

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend, calibrated, convex, greedy
from ensemble_core.combiners.fitted import Blend
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.combiners.layers import fit_stack
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.predictor import Predictor
from ensemble_core.scoring.metrics import squared_distance
from ensemble_core.training import blending
from ensemble_core.training.auto.latency import within_budget
from ensemble_core.training.auto.portfolio import candidates, choose_splitter
from ensemble_core.training.auto.search import Search
from ensemble_core.training.default_members import DEFAULT_META
from ensemble_core.training.run import Outcome, Run
from ensemble_core.validation.sampling import at_most

# A lighter member would cost time in every prediction and gain next to nothing.
LEAST_WEIGHT = 0.03
# The same holds for averaging more fold models than this.
SERVED_FOLDS = 5
MOST_BLEND_ROWS = 50_000
# A second layer must beat the blend by this many standard errors.
CONVINCING = 2.0


def train_auto(run: Run) -> Outcome:
    run.splitter = choose_splitter(run)
    deadline = share_of_time(run.deadline, 0.5 if _refits_all(run) else 0.96)
    search = Search(run, candidates(run), partial(_weights, run), deadline)
    search.complete()
    run.tell(0.75, "Combining the members")
    members, panel = search.members, blending.panel_of(run, search.members)
    scores = [blending.score_of(run, member.learner, member) for member in members]
    blend = partial(_calibrated_blend, run)
    fitted, in_words = blending.combine(run, panel, blend), "a blend with convex weights"
    if stack := _convincing_stack(run, panel, fitted):
        fitted, in_words = stack, f"a stack under {DEFAULT_META.learner}"
    predictors = _served(run, search, fitted.final.members)
    outcome = blending.conclude(run, members, scores, fitted, predictors, in_words)
    if run.spec.max_latency_ms is not None:
        unrepeated = [entry.first for entry in search.tried if entry.first]
        return within_budget(run, outcome, unrepeated, scores, blend)
    return outcome


def _refits_all(run: Run) -> bool:
    """These fold models have missed the latest rows or a large part, or are too many to serve."""
    given = run.spec.validation
    return bool(given.time or given.fraction or given.kind in ("holdout", "loo"))


def _served(run: Run, search: Search, chosen: tuple[int, ...]) -> list[Predictor]:
    members, folds = search.members, len(search.splits)
    refit = [
        p for p in chosen if _refits_all(run) or (search.tried[p].candidate.refit and folds > 1)
    ]
    whole = dict(zip(refit, blending.refitted(run, [members[p] for p in refit]), strict=True))
    return [whole.get(p) or members[p].averaged(SERVED_FOLDS) for p in chosen]


def _weights(run: Run, panel: HeldOutMatrix) -> Floats:
    """For a metric of ranks or labels, squared error gives the steadier weights."""
    panel = panel.take(at_most(len(panel.rows), MOST_BLEND_ROWS))
    metric = run.scorer.metric
    weights = (
        greedy(panel, run.scorer, 20) if metric == "mae" else convex(panel, metric != "log_loss")
    )
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / weights.sum()


def _calibrated_blend(run: Run, panel: HeldOutMatrix) -> Blend:
    blend = as_blend(_weights(run, panel))
    if not run.data.n_classes:
        return blend
    return calibrated(blend, panel.take(at_most(len(panel.rows), MOST_BLEND_ROWS)))


def _convincing_stack(run: Run, panel: HeldOutMatrix, blend: CrossFit) -> CrossFit | None:
    """A second layer, if it clearly beats the blend on rows that neither was fitted on."""
    used = blend.final.members
    if len(used) < 2 or len(blend.rows) < 200 or run.is_past(run.deadline):
        return None
    deadline = share_of_time(run.deadline, 0.5)
    strategy = partial(
        fit_stack, meta=DEFAULT_META, members=used, seed=run.spec.seed, deadline=deadline
    )
    stack = blending.combine(run, panel, strategy)
    y, weight = run.data.y[blend.rows], run.data.weight[blend.rows]
    gains = weight * (_row_losses(y, blend.predictions) - _row_losses(y, stack.predictions))
    by_unit = np.bincount(run.data.units[blend.rows], gains - gains.mean())
    is_clear = gains.sum() > CONVINCING * np.linalg.norm(by_unit)
    before, after = (run.scorer.error(y, each.predictions, weight) for each in (blend, stack))
    return stack if is_clear and after < before and not run.is_past(deadline) else None


def _row_losses(y: Floats, predictions: Floats) -> Floats:
    if predictions.shape[1] == 1:
        return squared_distance(predictions, y[:, None])
    return -np.log(predictions[np.arange(len(y)), y.astype(np.int64)] + 1e-15)
