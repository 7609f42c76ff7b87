"""Importing and compiling what a training needs, before one is asked for."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ensemble_core.learners.boosting.library import why_unusable
from ensemble_core.model import predictors
from ensemble_core.spec import Spec
from ensemble_core.tables import read_table
from ensemble_core.training.pipeline import train

# These follow `predictors.FAMILY_ORDER`. While a process compiles the loops that train them,
# another can stay a step ahead with the loops that predict, and the two share the disk cache.
_USUAL_LEARNERS = (
    {"learner": "forest", "n_trees": 2},
    {"learner": "mlp", "epochs": 1},
    {"learner": "mlp", "epochs": 1, "optimizer": "soap"},
    "ridge",
    "kernel",
    "knn",
)
_BOOSTING = {"learner": "boosting", "rounds": 2, "made_features": True}


def warm() -> None:
    """Compile or load every loop."""
    warm_usual()
    for step in LATER_STEPS:
        step()


def warm_usual() -> None:
    """Compile or load the loops that `auto` needs on a table of numbers and categories."""
    boosting = () if why_unusable() else (_BOOSTING,)
    for target in ("a", "c"):
        _blend(target, *_USUAL_LEARNERS, *boosting)


def _blend(target: str, *members: object) -> None:
    spec = {"method": "blend", "members": members, "validation": {"folds": 2}}
    _train("text" in members, target=target, **spec)


def _train(has_text: bool = False, **spec: object) -> None:
    numbers = np.random.default_rng(0).normal(size=(120, 2)).tolist()
    rows = [{"a": a, "b": b, "c": "low" if a < b else "high"} for a, b in numbers]
    if has_text:
        rows = [row | {"name": f"name {i // 2}"} for i, row in enumerate(rows)]
    train(read_table(rows), Spec.model_validate(spec), threads=1)


# Each is short, so that a caller can stop between them for work that is waiting.
LATER_STEPS: tuple[Callable[[], None], ...] = (
    partial(_train, target="a", method="bagging", n_members=2),
    partial(_blend, "a", "ridge", "text"),
    partial(_blend, "c", "pocket", "text"),
    predictors.warm,
)
