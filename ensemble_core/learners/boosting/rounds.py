"""Running LightGBM, a round at a time."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.learners.boosting.inputs import Inputs
from ensemble_core.learners.boosting.objectives import Objective

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

    from ensemble_core.learners.base import Sample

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
class Boosted:
    booster: "Booster"
    inputs: Inputs
    objective: Objective
    curve: Floats  # empty if no rows were watched
    cut_short: bool

    def predict(self, rows: Indices) -> Floats:
        # The number of threads is global to LightGBM, so it must not fall back to its default.
        threads = self.booster.params["num_threads"]
        raw = self.booster.predict(self.inputs.matrix(rows), raw_score=True, num_threads=threads)
        return self.objective.predictions(np.asarray(raw))


def boost(
    inputs: Inputs,
    objective: Objective,
    sample: "Sample",
    parameters: dict[str, Any],
    rounds: int,
    patience: int = 0,
) -> Boosted:
    """With `patience`, stops after that many rounds without a better loss on the watched rows."""
    import lightgbm

    watch = sample.watch if patience else sample.watch[:0]
    weight = inputs.data.weight * sample.counts
    weight[watch] = inputs.data.weight[watch]
    own = {"seed": sample.seed % 2**31, "num_threads": sample.threads}
    parameters = _ALWAYS | objective.parameters | own | parameters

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
    losses, cut_short = _run(booster, rounds, patience, sample.deadline, conversion)
    booster.free_dataset()
    curve = np.array(losses) * weight[watch].sum() * objective.scale**2
    return Boosted(booster, inputs, objective, curve, cut_short)


def _run(
    booster: "Booster", rounds: int, patience: int, deadline: float, conversion: float
) -> tuple[list[float], bool]:
    """The mean watched loss after each round, and whether the clock ended them."""
    losses: list[float] = []
    done = best = idle = 0
    while True:
        began = time.time()
        idle = idle + 1 if booster.update() else 0
        # LightGBM drops a round without a split, unless it is the first.
        if not idle or booster.current_iteration() > done:
            done += 1
            losses += [result[2] for result in booster.eval_valid()]
            if losses and losses[-1] < losses[best]:
                best = done - 1
        if done == rounds or idle == _IDLE_ROUNDS or len(losses) - best > patience:
            return losses, False
        now = time.time()
        if now + (now - began) + done * conversion > deadline:
            return losses, True
