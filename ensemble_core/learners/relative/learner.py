"""Training any learner on the ratio of the target to a simple forecast.

Trees cannot go beyond the targets that they saw, and series differ in size. A ratio is alike for
large and small series, and for early and late rows.
"""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import InstanceOf

from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.any_loss import fit_for_loss
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.relative.predictor import Reference, RelativePredictor
from ensemble_core.scoring.losses import Deviance

# A row whose reference is only a later choice, as in a series' first year, counts for this much.
SECOND_CHOICE_WEIGHT = 0.02


class Relative(Learner):
    """Training builds these for series, so users cannot name one."""

    reference: InstanceOf[Reference]
    base: Learner | None = None

    @property
    def stops_early(self) -> bool:
        return self.base is not None and self.base.stops_early

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def keeps_monotone(self, outline: Outline) -> bool:
        return self.base is None or self.base.keeps_monotone(outline)

    def with_rounds(self, rounds: int) -> Self:
        assert self.base is not None
        return self.model_copy(update={"base": self.base.with_rounds(rounds)})

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        assert isinstance(predictor, RelativePredictor) and self.base and predictor.base
        return replace(predictor, base=self.base.shorten(predictor.base, rounds))

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        if self.base is None:
            return Fit(RelativePredictor(self.reference, None))
        key = "relative", self.reference.choices, self.reference.hidden.tobytes()
        relative = data.shared(key, lambda: self._relative(data))
        with_past = sample.counts * ~np.isnan(data.x[:, self.reference.choices[-1]])
        counts = with_past if with_past.any() else sample.counts
        fit = fit_for_loss(self.base, relative, replace(sample, counts=counts))
        return replace(fit, predictor=RelativePredictor(self.reference, fit.predictor))

    def _relative(self, data: TrainingSet) -> TrainingSet:
        """Each row is changed on its own, so no target reaches another row."""
        reference, values = self.reference, self.reference.of(data.x)
        is_second = np.isnan(data.x[:, reference.choices[0]])
        weight = data.weight * np.where(is_second, SECOND_CHOICE_WEIGHT, 1)
        loss = data.loss
        if reference.floor is not None:
            weight *= values[:, 0] + reference.floor
            if isinstance(loss, Deviance):  # Its least value is in the target's units, too.
                loss = replace(loss, least=loss.least / float(values.max() + reference.floor))
        return replace(
            data,
            x=reference.features(data.x, values),
            y=reference.relative(data.y[:, None], values)[:, 0],
            weight=weight / weight.mean(),
            loss=loss,
        )
