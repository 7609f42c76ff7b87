"""Running LightGBM, a round at a time."""

import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.boosting.inputs import Inputs
from ensemble_core.boosting.objectives import Objective

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

_ALWAYS = {
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,  # by rows, sums would depend on the number of threads
    "boost_from_average": False,
    "max_cat_to_onehot": 1024,  # a split on a category is always one level against the rest
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": 30_000,
    "feature_pre_filter": False,
}
# A round may find no split among the columns and rows that it drew, and the next may.
_IDLE_ROUNDS = 30
_CONVERSION_SECONDS_A_LEAF = 5e-6


@dataclass(frozen=True)
class Stopping:
    rounds: int
    patience: int | None = None  # rounds without a better watched loss
    deadline: float = math.inf


@dataclass(frozen=True)
class Boosted:
    booster: "Booster"
    curve: Floats  # empty if no rows were watched
    cut_short: bool


def boost(
    inputs: Inputs,
    objective: Objective,
    weight: Floats,
    watch: Indices,
    parameters: dict[str, Any],
    stopping: Stopping,
) -> Boosted:
    """`weight` covers the whole training set, watched rows included."""
    import lightgbm

    parameters = _ALWAYS | objective.parameters | parameters

    def dataset(rows: Indices, reference: "Dataset | None" = None) -> "Dataset":
        return lightgbm.Dataset(
            inputs.matrix(rows, training=reference is None),
            objective.labels(inputs.data.y[rows]),
            reference=reference,
            weight=weight[rows],
            init_score=objective.initial_scores(len(rows)),
            categorical_feature=np.flatnonzero(inputs.categorical).tolist(),
            params=parameters,
        )

    booster = lightgbm.Booster(parameters, dataset(inputs.rows))
    if len(watch):
        booster.add_valid(dataset(watch, booster.train_set), "watch")
    conversion = _CONVERSION_SECONDS_A_LEAF * parameters["num_leaves"] * len(objective.start)
    losses, cut_short = _run(booster, stopping, conversion)
    booster.free_dataset()
    return Boosted(booster, np.array(losses) * weight[watch].sum() * objective.scale**2, cut_short)


def _run(booster: "Booster", stopping: Stopping, conversion: float) -> tuple[list[float], bool]:
    """The mean watched loss after each round, and whether the clock ended them."""
    losses: list[float] = []
    rounds = best = idle = 0
    while True:
        began = time.time()
        idle = idle + 1 if booster.update() else 0
        # LightGBM drops a round without a split, unless it is the first.
        if not idle or booster.current_iteration() > rounds:
            rounds += 1
            losses += [result[2] for result in booster.eval_valid()]
            if losses and losses[-1] < losses[best]:
                best = rounds - 1
        stalled = stopping.patience is not None and rounds - best > stopping.patience
        if stalled or rounds >= stopping.rounds or idle >= _IDLE_ROUNDS:
            return losses, False
        now = time.time()
        if now + (now - began) + rounds * conversion > stopping.deadline:
            return losses, True
