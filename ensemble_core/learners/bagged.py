"""Bagging is a learner too, so that a bagged model can be a member of a blend."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, StrictInt, model_validator

from ensemble_core import awake
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import fit_alone
from ensemble_core.learners.single import SingleLearner
from ensemble_core.learners.trees.learner import Tree
from ensemble_core.validation.sampling import Bootstrap, child_seeds

MAX_MEMBERS = 10_000
MAX_SAMPLE_TIMES = 20
# A numpy integer would otherwise pass as a float, which means that many times the rows.
SampleSize = Annotated[
    Annotated[StrictInt, Field(gt=1)] | Annotated[float, Field(gt=0, le=MAX_SAMPLE_TIMES)],
    BeforeValidator(lambda size: size.item() if isinstance(size, np.generic) else size),
]


def sample_fraction(size: int | float | None, rows: int) -> float:
    """Return the sample's size as a fraction of the rows. An integer above 1 is a count."""
    fraction = 1.0 if size is None else size / rows if isinstance(size, int) else size
    if fraction > MAX_SAMPLE_TIMES and fraction * rows > 100_000:
        raise InputError(
            f"'sample_size' is {size:,}, and may be at most {MAX_SAMPLE_TIMES} times"
            f" the {rows:,} rows."
        )
    return fraction


class Bagged(Learner):
    """The mean of one learner trained on many bootstrap samples."""

    learner: Literal["bagging"] = "bagging"
    base: SingleLearner = Field(Tree(), description="The learner to bag.")
    n_members: int = Field(100, ge=1, le=MAX_MEMBERS, description="How many samples.")
    sample_size: SampleSize | None = Field(None, description="A fraction of the rows, or a count.")

    @model_validator(mode="after")
    def _names_its_columns_once(self) -> Self:
        if self.features and self.base.features:
            raise ValueError("give 'features' to the bag or to its base, not to both")
        return self

    @property
    def reads(self) -> tuple[str, ...] | None:
        return self._each.reads

    @property
    def _each(self) -> Learner:
        return self.base.model_copy(update={"features": self.features or self.base.features})

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def keeps_monotone(self, outline: Outline) -> bool:
        return self._each.keeps_monotone(outline)

    def check(self, outline: Outline) -> None:
        sample_fraction(self.sample_size, outline.rows)
        self._each.validate_for(outline)

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        bootstrap = Bootstrap(
            data.units, sample.counts, sample_fraction(self.sample_size, data.rows)
        )
        learner = self._each
        fits: list[Fit] = []
        for seed in child_seeds(sample.seed, self.n_members):
            if fits and awake.now() > sample.deadline:
                break
            drawn = replace(sample, counts=bootstrap.draw(seed), seed=seed)
            fits.append(fit_alone(learner, data, drawn))
        cut_short = len(fits) < self.n_members or any(fit.cut_short for fit in fits)
        return Fit(fits[0].predictor.join([fit.predictor for fit in fits]), cut_short=cut_short)
