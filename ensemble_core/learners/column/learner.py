"""Predictions made elsewhere, as a member."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, PrivateAttr

from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Feature, Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.column.predictor import ColumnPredictor
from ensemble_core.learners.linear.learner import Linear
from ensemble_core.learners.shared.summaries import class_frequencies


class ColumnLearner(Learner):
    """Passes through predictions made elsewhere, so that models you already have can be blended.

    A missing prediction becomes the mean of the other single-column members or, if there is none,
    the mean target or the class frequencies. A category of predicted labels becomes the probability
    of each class given that label.
    """

    stable: ClassVar[bool] = True

    learner: Literal["column"] = "column"
    columns: tuple[str, ...] = Field(
        min_length=1,
        max_length=10_000,
        description="One column of values, labels or the positive class's probability, or a "
        "column of probabilities for each class, in the classes' sorted order.",
    )
    _position: int = PrivateAttr(1)
    _fellows: tuple[int, ...] = PrivateAttr(())

    @property
    def reads(self) -> tuple[str, ...]:
        return self.columns

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def for_class(self, position: int, fellows: tuple[int, ...] = ()) -> Self:
        """Return a copy whose single column is the probability of this one of two classes.

        `fellows` are the features of all single-column members. Their mean fills missing values.
        """
        copy = self.model_copy()
        copy._position, copy._fellows = position, fellows
        return copy

    def check(self, outline: Outline) -> None:
        features = [outline.features[j] for j in self._find(outline.features)]
        if outline.n_classes and len(features) == 1 and features[0].levels:
            return
        for feature in features:
            if feature.levels:
                raise InputError(
                    f"Column '{feature.column}' is a category, so learner 'column' cannot pass it "
                    "through; name a column of numbers."
                )
        given = len(features)
        if not outline.n_classes and given > 1:
            raise InputError(
                f"Learner 'column' takes one column for regression, not {given}; make each "
                "column a member of its own."
            )
        if given != outline.outputs and (given, outline.n_classes) != (1, 2):
            raise InputError(
                f"Learner 'column' needs a probability column for each of the {outline.n_classes} "
                f"classes, not {given}, or one column of labels that is listed in 'categorical'."
            )

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        features = self._find(data.features)
        if data.features[features[0]].levels:
            return Linear(features=self.columns).fit(data, sample)
        rows = np.flatnonzero(sample.counts)
        y, weight = data.y[rows], data.weight[rows] * sample.counts[rows]
        if data.n_classes:
            fallback = class_frequencies(y, weight, data.n_classes)
        else:
            fallback = np.array([data.loss.best_constant(y, weight)])
        fellows = self._fellows if len(features) == 1 else ()
        return Fit(
            ColumnPredictor(
                np.array(features), self.columns, self._position, fallback[None], fellows
            )
        )

    def _find(self, features: tuple[Feature, ...]) -> list[int]:
        found = []
        for name in self.columns:
            matches = [
                j for j, f in enumerate(features) if f.column == name and not f.holds_letters
            ]
            if len(matches) != 1:
                raise InputError(
                    f"Learner 'column' cannot read predictions from '{name}'; name a column of "
                    "numbers or labels that is not constant, ignored or the target."
                )
            found += matches
        return found
