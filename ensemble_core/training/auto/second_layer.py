"""The layers that `auto` tries on top of its blend, and the test that each must pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ensemble_core.combiners.correction import BOOSTER, corrected
from ensemble_core.combiners.fitted import Blend, Combiner
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix
from ensemble_core.combiners.layers import fit_stack
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.scoring.losses import SQUARED_ERROR
from ensemble_core.training import blending
from ensemble_core.training.default_members import DEFAULT_META
from ensemble_core.training.missing_library import can_train
from ensemble_core.training.run import Run

# The first counts held-out rows, and the second only independent ones.
FEWEST_TO_STACK, FEWEST_TO_CORRECT = 200, 200
MOST_STACK_CELLS = 5_000_000
CLEARLY = 2.0  # This counts standard errors.


@dataclass(frozen=True)
class _Layer:
    in_words: str
    fit: Callable[..., Combiner]
    passes: Callable[[Run, HeldOutMatrix, CrossFit, CrossFit], bool]


def second_layer(
    run: Run, matrix: HeldOutMatrix, blend: CrossFit, fit_blend: Callable[[HeldOutMatrix], Blend]
) -> tuple[CrossFit, str] | None:
    """Return the first layer that passes its test, on rows that it was not fitted on."""
    for layer in _layers(run, matrix, blend, fit_blend):
        deadline = share_of_time(run.deadline, 0.4)
        if run.is_past(run.deadline):
            break
        fitted = blending.combine(run, matrix, partial(layer.fit, deadline=deadline))
        if layer.passes(run, matrix, blend, fitted) and not run.is_past(deadline):
            return fitted, layer.in_words
    return None


def _layers(
    run: Run, matrix: HeldOutMatrix, blend: CrossFit, fit_blend: Callable[[HeldOutMatrix], Blend]
) -> Iterator[_Layer]:
    data, used, seed = run.data, blend.final.members, run.spec.seed
    if len(used) < 2 or len(blend.rows) < FEWEST_TO_STACK:
        return

    def fit_correction(matrix: HeldOutMatrix, deadline: float) -> Combiner:
        return corrected(fit_blend(matrix), matrix, seed, deadline)

    if _can_correct(run, matrix):
        # A correction gains more on new rows than its cross-fitted score shows.
        words = "a blend with convex weights, corrected by boosting"
        yield _Layer(words, fit_correction, _is_not_clearly_worse)
    # With many classes, a stack would take many times the memory of the members' predictions.
    if data.outputs <= 2 or blend.predictions.size <= MOST_STACK_CELLS:
        stack = partial(fit_stack, meta=DEFAULT_META, members=used, seed=seed)
        yield _Layer(f"a stack under {DEFAULT_META.learner}", stack, _is_clearly_better)


def _can_correct(run: Run, matrix: HeldOutMatrix) -> bool:
    data = run.data
    is_plain = not data.n_classes and data.loss == SQUARED_ERROR and not data.outline.is_monotone
    has_enough = len(np.unique(data.units[matrix.rows])) >= FEWEST_TO_CORRECT
    return is_plain and has_enough and run.splitter.time is None and can_train(run, BOOSTER)


def _is_clearly_better(run: Run, matrix: HeldOutMatrix, old: CrossFit, new: CrossFit) -> bool:
    scored = matrix.take(np.searchsorted(matrix.rows, old.rows))
    y, weight = scored.y, scored.weight
    gains = weight * (scored.row_losses(old.predictions) - scored.row_losses(new.predictions))
    by_cluster = np.bincount(run.splitter.clusters(old.rows), gains - gains.mean())
    before, after = (run.scorer.error(y, each.predictions, weight) for each in (old, new))
    return bool(gains.sum() > CLEARLY * np.linalg.norm(by_cluster)) and after < before


def _is_not_clearly_worse(run: Run, matrix: HeldOutMatrix, old: CrossFit, new: CrossFit) -> bool:
    return not _is_clearly_better(run, matrix, new, old)
