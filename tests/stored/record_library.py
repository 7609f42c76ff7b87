"""Models for the stored kinds that only series, groups or large tables bring about."""

from unittest.mock import patch

import numpy as np
import polars as pl

from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.encoded.learner import Encoded
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.training.auto import method, second_layer
from ensemble_core.training.auto.candidate import Candidate
from tests.ensemble_core.panels import customers, dates, stores
from tests.ensemble_core.samples import fit, sample

TREES = Boosting(name="boosting", rounds=15, learning_rate=0.3, leaves=4)
RIDGE = Ridge(name="ridge")


def auto(frame, *learners, **spec):
    """Train `auto` on only these learners, so that the file is small and its kinds are certain."""
    offered = [Candidate(each, gain=1.0, cost=0.01) for each in learners]
    with patch.object(method, "candidates", lambda run: offered):
        return fit(frame, validation={"folds": 2}, **spec)


def models():
    """Yield each model's name, the model, and its table."""
    when = pl.col("when").dt
    months = stores(dates("2015-01", 60, unit="M"), count=3, cycle=12)
    months = months.with_columns(year=when.year(), month=when.strftime("%b")).drop("when")
    yield "series", auto(months, RIDGE, TREES), months

    steps = np.random.default_rng(0).normal(0.2, 1, (3, 200)).cumsum(1).ravel()
    days = np.tile(dates("2024-01-01", 200), 3)
    walks = pl.DataFrame({"day": days, "shop": np.repeat(["a", "b", "c"], 200), "y": 50 + steps})
    yield "anchored", auto(walks, RIDGE), walks.with_columns(pl.col("day").cast(pl.String))

    people = customers(people=30, each=5)
    yield "groups", fit(people, method="blend", members=["ridge"]), people

    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, 400))
    pairs = pl.DataFrame({"a": a.astype(str), "b": b.astype(str), "y": (a * b) % 3 == 0})
    combined = Encoded(learner="ridge", name="ridge_combined", base=RIDGE, combinations=True)
    yield "combinations", auto(pairs, combined, categorical=["a", "b"]), pairs

    numbers = sample("regression")
    numbers = numbers.with_columns(y=pl.col("y") + pl.col("b").abs())
    with patch.object(second_layer, "_is_clearly_better", lambda *_: False):
        corrected = auto(numbers, RIDGE, TREES)
    yield "corrected", corrected, numbers
