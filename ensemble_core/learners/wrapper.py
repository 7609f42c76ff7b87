"""The base class of learners that change the training set and then fit another learner."""

from typing import Self

from ensemble_core.features.training_set import Outline
from ensemble_core.learners.base import Learner
from ensemble_core.learners.predictor import Predictor


class Wrapper(Learner):
    """It leaves the loss, monotone effects and early stopping to its base."""

    base: Learner

    @property
    def stops_early(self) -> bool:
        return self.base.stops_early

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def keeps_monotone(self, outline: Outline) -> bool:
        return self.base.keeps_monotone(outline)

    def with_rounds(self, rounds: int) -> Self:
        return self.model_copy(update={"base": self.base.with_rounds(rounds)})

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        return self.base.shorten(predictor, rounds)
