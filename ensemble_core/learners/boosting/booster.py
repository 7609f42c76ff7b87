"""Train a LightGBM booster on a matrix of bin codes, one round at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ensemble_core import awake
from ensemble_core.arrays import Bytes, Floats, Indices, Mask
from ensemble_core.errors import TrainingError
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.library import why_unusable
from ensemble_core.learners.boosting.objectives import Objective
from ensemble_core.learners.boosting.predictor import DerivedFeatures
from ensemble_core.learners.shared.bins import shared_codes
from ensemble_core.threads import blocks

if TYPE_CHECKING:
    from lightgbm import Booster, Dataset

_FIXED_PARAMETERS = {
    "verbosity": -1,
    "deterministic": True,
    "force_col_wise": True,  # Row-wise sums would depend on the number of threads.
    "boost_from_average": False,
    "max_cat_to_onehot": 1024,  # A split on a category is always one level against the rest.
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": 30_000,
    "feature_pre_filter": False,
}
# A round may find no split among the columns and rows that it drew, and the next may.
_IDLE_ROUNDS = 30
_CONVERSION_SECONDS_PER_LEAF = 5e-6

_BLOCK_ROWS = 4096
_QUANTILE_ROWS = 2000


def spaced(values: np.ndarray, most: int) -> np.ndarray:
    return values[:: len(values) // most + 1]


def quantile_edges(values: Floats, bins: int) -> Floats:
    ordered = np.sort(spaced(values, _QUANTILE_ROWS))
    return ordered[np.arange(1, bins) * len(ordered) // bins]


@dataclass(frozen=True)
class DerivedInput:
    """A derived feature, as an input to LightGBM."""

    definition: DerivedFeatures
    # Training rows use these codes instead if the definition has seen their targets.
    out_of_fold: Bytes | None = None


@dataclass(frozen=True)
class BoosterInputs:
    """The columns that LightGBM trains on: the usable features, then the derived ones."""

    data: TrainingSet
    rows: Indices  # These are the training rows.
    features: Indices
    derived: Sequence[DerivedInput] = ()

    @cached_property
    def sources(self) -> Indices:
        """Return each input's position among all the features followed by the derived ones."""
        return np.append(self.features, len(self.data.features) + np.arange(len(self.derived)))

    @cached_property
    def categorical(self) -> Mask:
        levels = [self.data.features[feature].levels for feature in self.features]
        return np.array(levels + [0] * len(self.derived)) > 0

    @cached_property
    def centres(self) -> Indices:
        """Return what is subtracted from each numeric input's codes.

        If LightGBM saw no missing value in training, it reads one as 0, which centring makes the
        median instead of an extreme.
        """
        codes = self._codes(spaced(self.rows, _QUANTILE_ROWS))
        return np.where(self.categorical, 0, np.median(codes, axis=1)).astype(int)

    def matrix(self, rows: Indices, training: bool = False) -> NDArray[np.float32]:
        matrix = np.empty((len(rows), len(self.sources)), np.float32)
        for block in blocks(len(rows), _BLOCK_ROWS):
            codes = self._codes(rows[block])
            for position, derived in enumerate(self.derived, len(self.features)):
                if training and derived.out_of_fold is not None:
                    codes[position] = derived.out_of_fold[block]
            values = np.subtract(codes, self.centres[:, None], dtype=np.float32)
            # For a category, missing is one more level.
            values[(codes == 0) & ~self.categorical[:, None]] = np.nan
            matrix[block] = values.T
        return matrix

    @cached_property
    def _definitions(self) -> DerivedFeatures:
        return DerivedFeatures.join([derived.definition for derived in self.derived])

    def _codes(self, rows: Indices) -> Bytes:
        codes = shared_codes(self.data).codes.take(rows, axis=1)
        if self.derived:
            codes = self._definitions.extend(self.data.x[rows], codes)
        return codes[self.sources]


@dataclass(frozen=True)
class FittedBooster:
    booster: "Booster"
    inputs: BoosterInputs
    objective: Objective
    curve: Floats  # It is empty if there were no validation rows.
    cut_short: bool

    def predict(self, rows: Indices) -> Floats:
        # The number of threads is global to LightGBM, so it must not fall back to its default.
        threads = self.booster.params["num_threads"]
        raw = self.booster.predict(self.inputs.matrix(rows), raw_score=True, num_threads=threads)
        return self.objective.predictions(np.asarray(raw))


def boost(
    inputs: BoosterInputs,
    objective: Objective,
    sample: Sample,
    parameters: dict[str, Any],
    rounds: int,
    patience: int = 0,
) -> FittedBooster:
    """Train a booster, and stop once the validation loss stalls for `patience` rounds."""
    if reason := why_unusable():
        raise TrainingError(reason)
    import lightgbm

    watch = sample.watch if patience else sample.watch[:0]
    weight = inputs.data.weight * sample.counts
    weight[watch] = inputs.data.weight[watch]
    own: dict[str, Any] = {"seed": sample.seed % 2**31, "num_threads": sample.threads}
    if any(signs := [inputs.data.features[feature].monotone for feature in inputs.features]):
        own["monotone_constraints"] = signs + [0] * len(inputs.derived)
    parameters = _FIXED_PARAMETERS | objective.parameters | own | parameters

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
    conversion = _CONVERSION_SECONDS_PER_LEAF * parameters["num_leaves"] * len(objective.start)
    losses, cut_short = _run(booster, rounds, patience, sample.deadline, conversion)
    booster.free_dataset()
    curve = np.array(losses) * weight[watch].sum() * objective.scale**2
    return FittedBooster(booster, inputs, objective, curve, cut_short)


def _run(
    booster: "Booster", rounds: int, patience: int, deadline: float, conversion: float
) -> tuple[list[float], bool]:
    """Return each round's mean validation loss, and whether the deadline ended training."""
    losses: list[float] = []
    done = best = idle = 0
    while True:
        began = awake.now()
        idle = idle + 1 if booster.update() else 0
        # LightGBM drops a round without a split, unless it is the first.
        if not idle or booster.current_iteration() > done:
            done += 1
            losses += [result[2] for result in booster.eval_valid()]
            if losses and losses[-1] < losses[best]:
                best = done - 1
        if done == rounds or idle == _IDLE_ROUNDS or len(losses) - best > patience:
            return losses, False
        now = awake.now()
        if now + (now - began) + done * conversion > deadline:
            return losses, True
