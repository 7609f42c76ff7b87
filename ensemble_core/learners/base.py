"""What every learner takes and returns."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Feature, Outline, TrainingSet
from ensemble_core.learners.predictor import Predictor
from ensemble_core.report import Task


@dataclass(frozen=True)
class Sample:
    """The rows of a training set that one fit may use, and what it may spend."""

    counts: Floats  # times each row was drawn; a row with 0 must have no effect through its target
    seed: int
    # Rows with a count of 0, given only to a learner that `stops_early`, to judge when to stop.
    watch: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    deadline: float = math.inf  # by `time.time()`; past it, return what there is
    threads: int = 1


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    curve: Floats | None = None  # summed loss on the watched rows after each round
    cut_short: bool = False


class Learner(BaseModel):
    """A family of models with its typed parameters. The docstring describes it to users."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    classifies: ClassVar[bool] = True
    regresses: ClassVar[bool] = True
    # Changes little with the sample, so bagging gains it little.
    stable: ClassVar[bool] = False

    learner: str
    name: str | None = Field(None, min_length=1, max_length=100, description="Its name in reports.")
    seed: int | None = Field(None, ge=0, lt=2**32, description="Replaces the job's seed.")
    features: tuple[str, ...] | None = Field(
        None, min_length=1, description="The columns that it may use. Default: all."
    )

    @abstractmethod
    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        """Train on rows weighted by `data.weight * sample.counts`, the same at any thread count."""

    def check(self, outline: Outline) -> None:
        """Raise `InputError` if this cannot be trained. Runs at submission, so it is quick."""

    @classmethod
    def tasks(cls) -> list[Task]:
        able: dict[Task, bool] = {"classification": cls.classifies, "regression": cls.regresses}
        return [task for task in able if able[task]]

    @property
    def reads(self) -> tuple[str, ...] | None:
        """The columns that it needs, or None for all."""
        return self.features

    def validate_for(self, outline: Outline) -> None:
        task = "classification" if outline.n_classes else "regression"
        if task not in self.tasks():
            raise InputError(f"Learner '{self.learner}' does not do {task}; choose another.")
        self.check(outline)

    def leave_one_out(self, data: TrainingSet) -> Floats | None:
        """Each row's prediction when trained on all the others, where a closed form exists."""
        return None

    @property
    def stops_early(self) -> bool:
        return False

    def with_rounds(self, rounds: int) -> Self:
        """A learner that `stops_early`, fixed to train for just this long."""
        raise NotImplementedError

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        """What a learner that `stops_early` had after at most this many rounds."""
        raise NotImplementedError

    def usable(self, features: Sequence[Feature]) -> Indices:
        """The positions of the features that this learner may use."""
        if self.features is None:
            return np.arange(len(features))
        allowed = set(self.features)
        return np.flatnonzero([each.column in allowed for each in features])
