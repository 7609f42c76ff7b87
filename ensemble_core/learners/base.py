"""The base class of every learner, with the input and the result of a fit."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from ensemble_core.arrays import Floats, Indices, Task
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Feature, Outline, TrainingSet
from ensemble_core.learners.predictor import Predictor


@dataclass(frozen=True)
class Sample:
    """The rows that one fit may use, with its seed, its deadline and its number of threads."""

    # Each row was drawn this often. The target of a row with 0 must have no effect.
    counts: Floats
    seed: int
    # These are the validation rows for early stopping. Each has a count of 0.
    watch: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    deadline: float = math.inf  # Once `awake.now()` passes this, a fit returns what it has.
    threads: int = 1


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    curve: Floats | None = None  # This is the summed validation loss after each round.
    cut_short: bool = False


class Learner(BaseModel):
    """A learning algorithm and its parameters. A subclass's docstring describes it to users."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    classifies: ClassVar[bool] = True
    regresses: ClassVar[bool] = True
    # A stable learner changes little with the sample, so it gains little from bagging.
    stable: ClassVar[bool] = False
    # Its `fit` follows `Feature.monotone` exactly.
    monotone: ClassVar[bool] = False

    learner: str
    name: str | None = Field(None, min_length=1, max_length=100, description="Its name in reports.")
    seed: int | None = Field(None, ge=0, lt=2**32, description="Replaces the job's seed.")
    features: tuple[str, ...] | None = Field(
        None, min_length=1, description="The columns that it may use. Default: all."
    )

    @abstractmethod
    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        """Train with weights `data.weight * sample.counts`. Threads must not change the result."""

    def check(self, outline: Outline) -> None:
        """Raise `InputError` if this cannot be trained. It runs at submission, so keep it quick."""

    @classmethod
    def tasks(cls) -> list[Task]:
        able: dict[Task, bool] = {"classification": cls.classifies, "regression": cls.regresses}
        return [task for task in able if able[task]]

    @property
    def reads(self) -> tuple[str, ...] | None:
        """Return the columns that the learner needs, or None for all."""
        return self.features

    def validate_for(self, outline: Outline) -> None:
        task = "classification" if outline.n_classes else "regression"
        if task not in self.tasks():
            raise InputError(f"Learner '{self.learner}' does not do {task}; choose another.")
        if not self.keeps_monotone(outline):
            raise InputError(
                f"Learner '{self.learner}' cannot promise 'monotone'; choose boosting, ridge or"
                " linear, or leave the monotone columns out of its 'features'."
            )
        self.check(outline)

    def minimises_loss(self, outline: Outline) -> bool:
        """Return whether `fit` follows `outline.loss`. If not, `any_loss` adapts its targets."""
        return False

    def keeps_monotone(self, outline: Outline) -> bool:
        """Any learner can promise it for columns that it does not read."""
        bound = {each.column for each in outline.features if each.monotone}
        return self.monotone or not (bound if self.reads is None else bound & set(self.reads))

    def leave_one_out(self, data: TrainingSet) -> Floats | None:
        """Return leave-one-out predictions if they have a closed form, and otherwise None."""
        return None

    @property
    def has_closed_form(self) -> bool:
        return type(self).leave_one_out is not Learner.leave_one_out

    @property
    def stops_early(self) -> bool:
        return False

    def with_rounds(self, rounds: int) -> Self:
        """Return a copy that trains for exactly this many rounds, without early stopping."""
        raise NotImplementedError

    def shorten(self, predictor: Predictor, rounds: int) -> Predictor:
        """Truncate the predictor of a learner that `stops_early` to at most this many rounds."""
        raise NotImplementedError

    def usable(self, features: Sequence[Feature]) -> Indices:
        """Return the positions of the features that this learner may use."""
        allowed = set(self.features or (each.column for each in features))
        return np.flatnonzero([f.column in allowed and not f.holds_letters for f in features])
