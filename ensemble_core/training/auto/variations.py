"""New candidates around one that has earned weight. Most are larger or learn more slowly."""

import math
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.boosting.predictor import MAX_LEAVES
from ensemble_core.learners.encoded.learner import Encoded
from ensemble_core.learners.kernel.learner import Kernel, usual_steps
from ensemble_core.learners.mlp.learner import Mlp, usual_steps_of
from ensemble_core.learners.relative.learner import Relative
from ensemble_core.training.auto.candidate import Candidate

# These are the parameters that change, and the factor by which the cost grows.
Change: TypeAlias = tuple[dict[str, Any], float]

SLOWEST_RATE = 0.015
MOST_KERNEL_STEPS, MOST_CENTRES = 2400, 4000
WIDEST_LAYER = 384


def variation(
    parent: Candidate, name: str, rows: int, rng: np.random.Generator
) -> Candidate | None:
    """Return None for a learner that has nothing worth varying."""
    changes, factor = _change(parent.learner, rows, rng)
    if not changes:
        return None
    learner = parent.learner.model_copy(update={**changes, "name": name})
    return replace(parent, learner=learner, cost=parent.cost * factor, least_share=0.9)


def _change(learner: Learner, rows: int, rng: np.random.Generator) -> Change:
    match learner:
        case Encoded(base=Learner() as base) | Relative(base=Learner() as base):
            changes, factor = _change(base, rows, rng)
            return {"base": base.model_copy(update=changes)} if changes else {}, factor
        case Boosting():
            return _boosting(learner, rng)
        case Kernel():
            return _kernel(learner, rows, rng)
        case Mlp():
            return _mlp(learner, rows, rng)
    return {}, 1.0


def _near(value: float, least: float, most: float, rng: np.random.Generator) -> float:
    return float(np.clip(value * 2 ** rng.normal(), least, most))


def _boosting(parent: Boosting, rng: np.random.Generator) -> Change:
    assert parent.learning_rate is not None
    rate = max(0.6 * parent.learning_rate, SLOWEST_RATE)
    leaves = round(_near(parent.leaves, 3, MAX_LEAVES, rng))
    drawn = {
        "leaves": leaves,
        "max_depth": (parent.max_depth, None, 3, 6)[rng.choice(4, p=[0.5, 0.2, 0.15, 0.15])],
        "min_leaf": round(_near(parent.min_leaf or 15, 2, 200, rng)),
        "max_features": _near(parent.max_features, 0.1, 1, rng),
        "row_share": float(rng.choice([0.6, 0.8, 1.0])),
        "l2": _near(parent.l2, 0.1, 30, rng),
        "random_thresholds": parent.random_thresholds != (rng.random() < 0.3),
        "made_features": parent.made_features != (rng.random() < 0.3),
    }
    # A booster that changes in every way at once is nearly always worse than its parent.
    changes = {name: value for name, value in drawn.items() if rng.random() < 0.5}
    growth = (leaves / parent.leaves) ** 0.3 if "leaves" in changes else 1.0
    return changes | {"learning_rate": rate}, growth * parent.learning_rate / rate


def _kernel(parent: Kernel, rows: int, rng: np.random.Generator) -> Change:
    before = max(parent.steps or 0, usual_steps(rows))
    steps = min(round(before * rng.uniform(1, 2.5)), MOST_KERNEL_STEPS)
    centres = min(round(parent.centres * rng.uniform(1, 1.8)), MOST_CENTRES)
    changes = {
        "steps": steps,
        "centres": centres,
        "dimensions": int(rng.choice([8, 16, 32], p=[0.15, 0.25, 0.6])),
        "penalty": _near(parent.penalty, 0.1, 4, rng),
        "reach": float(rng.choice([3, 6, 15] if parent.hidden else [1, 4, 10])),
        "knots": round(_near(parent.knots, 7, 65, rng)),
    }
    return changes, (steps / before + (min(centres, rows) / min(parent.centres, rows)) ** 1.5) / 2


def _mlp(parent: Mlp, rows: int, rng: np.random.Generator) -> Change:
    width = min(32 * round(parent.hidden[0] * rng.uniform(1, 1.6) / 32), WIDEST_LAYER)
    hidden = (width,) * int(rng.integers(2, 4))
    # A full schedule of fixed length often finds what early stopping gives up on.
    usual = parent.epochs or usual_steps_of(rows) * 128 / rows
    epochs = math.ceil(usual * rng.uniform(1, 2.5))
    changes = {
        "hidden": hidden,
        "optimizer": "soap" if rng.random() < 0.5 else parent.optimizer,
        "knots": round(_near(parent.knots, 17, 257, rng)),
        "epochs": epochs if rng.random() < 0.7 else parent.epochs,
        "learning_rate": _near(parent.learning_rate, 0.004, 0.02, rng),
        "dropout": float(rng.choice([0.05, 0.15, 0.3])),
    }
    size = sum(np.square(hidden)) / sum(np.square(parent.hidden))
    factor = float(size) ** 0.7 * (1 if changes["optimizer"] == parent.optimizer else 1.5)
    return changes, factor * (epochs / usual if changes["epochs"] else 1)
