"""Gradient-boosted trees, trained by LightGBM on bin codes."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.boosting.booster import BoosterInputs, boost
from ensemble_core.learners.boosting.conversion import convert, verify
from ensemble_core.learners.boosting.feature_search import with_derived_features
from ensemble_core.learners.boosting.objectives import choose_objective
from ensemble_core.learners.boosting.predictor import MAX_LEAVES, BoostedTrees
from ensemble_core.learners.predictor import Predictor

# These are divided by the learning rate to give rounds.
_PATIENCE, _UNWATCHED, _LONGEST = 2.0, 10.0, 100.0
_MOST_LEAVES = 250_000  # Unless the rounds are given, this keeps a booster within 2 MB.
_MOST_ROUNDS = 20_000
_FEWEST_COLUMNS = 12
_FEWEST_DRAWN = 20  # LightGBM fails if it draws no rows.


class Boosting(Learner):
    """Gradient boosting: many small trees, each fitted to the errors of those before it."""

    monotone: ClassVar[bool] = True

    learner: Literal["boosting"] = "boosting"
    rounds: int | None = Field(
        None,
        ge=1,
        le=_MOST_ROUNDS,
        description="Trees, for each class if over two. Default: until held-out rows stop gaining.",
    )
    learning_rate: float | None = Field(
        None, ge=0.001, le=1, description="Shrinks each tree. Default: 0.05, more on large tables."
    )
    leaves: int = Field(31, ge=2, le=MAX_LEAVES, description="The most leaves in a tree.")
    max_depth: int | None = Field(None, ge=1, le=MAX_LEAVES, description="Default: no limit.")
    min_leaf: int | None = Field(
        None,
        ge=1,
        le=10**6,
        description="About the fewest rows in a leaf: light or well-fitted rows count for less, "
        "and others for more. Default: 2 to 20, by size, and more for an outer quantile.",
    )
    max_features: float = Field(0.5, gt=0, le=1, description="The share of columns for each split.")
    row_share: float = Field(1.0, ge=0.05, le=1, description="The share of rows for each tree.")
    l2: float = Field(1.0, ge=0, le=1e6, description="Pulls the values of small leaves to zero.")
    bins: int | None = Field(
        None,
        ge=4,
        le=255,
        description="Ranges that a number is cut into. Default: 48 to 255, by size.",
    )
    random_thresholds: bool = Field(
        False, description="Tries one random threshold a column, which gives smoother models."
    )
    made_features: bool = Field(
        False,
        description="Adds target encodings of pairs of categories, and combinations of numbers.",
    )
    log_scale: bool = Field(
        False,
        description="Regression: trees multiply instead of adding, which suits prices and counts. "
        "The prediction is still what the metric asks for. Has no effect if a target is negative.",
    )

    @property
    def stops_early(self) -> bool:
        return self.rounds is None

    def minimises_loss(self, outline: Outline) -> bool:
        """LightGBM sets a quantile's leaves afresh, which would undo `monotone`."""
        return outline.loss.aims_at_mean or not outline.is_monotone

    def with_rounds(self, rounds: int) -> Self:
        return self.model_copy(update={"rounds": rounds})

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        assert isinstance(predictor, BoostedTrees)
        return predictor.shortened(rounds)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rows = np.flatnonzero(sample.counts)
        weight = data.weight[rows] * sample.counts[rows]
        objective = choose_objective(
            data.y[rows], weight, data.n_classes, self.log_scale, data.loss
        )
        original = BoosterInputs(data, rows, self.usable(data.features))
        inputs = with_derived_features(original, objective, sample, search=self.made_features)

        # The rate depends on the whole table, so that rounds chosen on its folds also suit a refit.
        rate = self.learning_rate or float(np.clip(0.05 * (data.rows / 30_000) ** 0.4, 0.05, 0.2))
        length = self._length(rate, len(objective.start), watched=len(sample.watch) > 0)
        boosted = boost(inputs, objective, sample, self._parameters(rate, inputs), *length)
        trees = convert(boosted)
        verify(trees, boosted)
        return Fit(trees, boosted.curve if len(boosted.curve) else None, boosted.cut_short)

    def _parameters(self, rate: float, inputs: BoosterInputs) -> dict[str, Any]:
        rows = len(inputs.rows)
        leaf = np.clip(np.sqrt(rows) / 3, 2, 20)
        leaf = max(leaf, min(leaf * inputs.data.loss.rows_needed, rows / 20))
        # Drawing columns for a whole tree is quicker, but with few it keeps them from interacting.
        by_tree = max(self.max_features, min(_FEWEST_COLUMNS / len(inputs.sources), 1))
        return {
            "learning_rate": rate,
            "num_leaves": self.leaves,
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": self.min_leaf or int(leaf),
            "feature_fraction": by_tree,
            "feature_fraction_bynode": self.max_features / by_tree,
            "bagging_fraction": max(self.row_share, min(_FEWEST_DRAWN / rows, 1)),
            "bagging_freq": 1,
            "lambda_l2": self.l2,
            "max_bin": self.bins or int(np.clip(rows // 40, 48, 255)),
            "extra_trees": self.random_thresholds,
        }

    def _length(self, rate: float, chains: int, watched: bool) -> tuple[int, int]:
        """Return the most rounds to train, and the patience for early stopping."""
        if self.rounds:
            return self.rounds, 0
        most = min(max(_MOST_LEAVES // (self.leaves * chains), 100), _MOST_ROUNDS)
        if not watched:
            return min(round(_UNWATCHED / rate), most), 0
        return min(round(_LONGEST / rate), most), max(round(_PATIENCE / rate), 10)
