"""A rough estimate, made before training, of a job's processor time and memory.

It is meant to be right within a small factor, which is enough to tell minutes from hours.
"""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_core.features.training_set import Outline
from ensemble_core.learners.additive.learner import Additive
from ensemble_core.learners.bagged import Bagged
from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.kernel.learner import Kernel
from ensemble_core.learners.knn.learner import Knn
from ensemble_core.learners.mlp.learner import Mlp
from ensemble_core.learners.trees.learner import ExtraTrees, Forest, Tree
from ensemble_core.threads import available
from ensemble_core.training.default_members import learners_of
from ensemble_core.training.planning.plan import Plan

USUAL_ROUNDS = 300  # Early stopping ends boosting about here.
DEFAULT_MLP_WEIGHTS = 128 * 128 + 128


@dataclass(frozen=True)
class Estimate:
    seconds: float  # This is processor time, summed over the cores.
    bytes: float
    fits: int = 1

    def times(self, count: int) -> "Estimate":
        return Estimate(self.seconds * count, self.bytes * count, self.fits * count)


def estimate(plan: Plan) -> Estimate:
    spec, outline, splitter = plan.spec, plan.outline, plan.splitter
    learners = learners_of(spec, outline.rows)
    copies = len(spec.samples or ()) or spec.n_members if spec.method == "bagging" else 1
    splits = _count_splits(plan)
    kept = 1 if splitter.kind == "loo" and spec.refit else splits + 1
    costs = [
        (_one_fit(each, outline).times(copies), _fits(each, plan, splits)) for each in learners
    ]
    seconds = sum(cost.seconds * fits for cost, fits in costs)
    models = kept * sum(cost.bytes for cost, _ in costs)
    if spec.seconds_allowed and seconds > (most := spec.seconds_allowed * available()):
        seconds, models = most, models * most / seconds
    held_out = len(learners) * copies * bool(splits) * outline.outputs
    # The features and the held-out predictions are each copied once on their way.
    arrays = 2 * 8 * outline.rows * (len(outline.features) + held_out)
    return Estimate(seconds, models + arrays, sum(cost.fits * fits for cost, fits in costs))


def _count_splits(plan: Plan) -> int:
    splitter = plan.splitter
    if splitter.kind == "bootstrap" and plan.spec.method == "bagging":
        return 0  # Each member is scored on the rows that its own sample left out.
    if splitter.kind == "loo":
        return len(np.unique(splitter.units))
    if splitter.own_folds is not None:
        return len(np.unique(splitter.own_folds))
    return 1 if splitter.kind == "holdout" else len(splitter.origins) or splitter.folds


def _fits(learner: Learner, plan: Plan, splits: int) -> int:
    is_solved = learner.has_closed_form and splits == len(plan.y) and not plan.outline.n_classes
    return 1 if is_solved else splits + 1


def _one_fit(learner: Learner, outline: Outline) -> Estimate:
    rows, width, outputs = outline.rows, len(outline.features), outline.outputs
    match learner:
        case Bagged():
            return _one_fit(learner.base, outline).times(learner.n_members)
        case Tree() | Forest() | ExtraTrees():
            trees = 1 if isinstance(learner, Tree) else learner.n_trees
            leaves = min(
                rows / (learner.min_leaf or 1 + rows // 50_000), 2.0 ** (learner.max_depth or 64)
            )
            seconds = 8e-9 * rows * (width + 20) * math.log2(leaves + 1) / 12
            return Estimate(trees * seconds, trees * leaves * (min(outline.n_classes, 6) or 12))
        case Boosting():
            trees = (learner.rounds or USUAL_ROUNDS) * (outputs if outputs > 2 else 1)
            return Estimate(
                trees * (3e-4 + 4e-9 * rows * (width + 10)), trees * learner.leaves * 16
            )
        case Mlp():
            weights = sum(
                a * b for a, b in zip(learner.hidden, (*learner.hidden[1:], 1), strict=True)
            )
            size = (1 + weights / DEFAULT_MLP_WEIGHTS) / 2 * (1 + width / 150)
            usual = 3e-6 * rows * learner.epochs if learner.epochs else 0.007 * math.sqrt(rows)
            return Estimate(size * usual, 4 * weights)
        case Kernel():
            return Estimate(
                (0.1 + 5e-5 * min(rows, 30_000)) * (1 + width / 150), 4 * min(rows, 30_000) * width
            )
        case Additive() if learner.suits(outline):
            return Estimate(learner.seconds(outline), 0)
        case Knn():
            return Estimate(0.002 + 2e-11 * rows**2 * width, 4 * rows * width)
    return Estimate(0.002 + 3e-8 * rows * (width + 10) * outputs * max(1, width / 200), 0)
