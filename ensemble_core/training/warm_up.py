"""Importing and compiling all that a training needs, before one is asked for."""

import numpy as np

from ensemble_core.learners.boosting.library import why_unusable
from ensemble_core.model import predictors
from ensemble_core.spec import Spec
from ensemble_core.tables import read_table
from ensemble_core.training.pipeline import train

_EVERY_COMPILED_LEARNER = (
    "ridge",
    "knn",
    "kernel",
    "text",
    {"learner": "forest", "n_trees": 2},
    {"learner": "mlp", "epochs": 1},
)
_BOOSTING = {"learner": "boosting", "rounds": 2, "made_features": True}


def warm() -> None:
    predictors.warm()
    boosting = () if why_unusable() else (_BOOSTING,)
    numbers = np.random.default_rng(0).normal(size=(120, 2)).tolist()
    rows = [{"a": a, "b": b, "c": "low" if a < b else "high"} for a, b in numbers]
    table = read_table([row | {"name": f"name {i // 2}"} for i, row in enumerate(rows)])
    for target, more in (("a", ()), ("c", ("pocket",))):
        spec = {
            "method": "blend",
            "members": (*_EVERY_COMPILED_LEARNER, *boosting, *more),
            "validation": {"folds": 2},
        }
        train(table, Spec.model_validate({"target": target, **spec}), threads=1)
    train(table, Spec(target="a", method="bagging", n_members=2), threads=1)
