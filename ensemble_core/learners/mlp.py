"""A multilayer perceptron over learned embeddings of the features."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ensemble_core.dense.columns import class_shares, mean_and_spread
from ensemble_core.dense.embedding import make_embedding
from ensemble_core.dense.trainer import Objective, Schedule, Trainer
from ensemble_core.features import TrainingSet
from ensemble_core.kernels.links import IDENTITY, SOFTMAX
from ensemble_core.kernels.network_training import LOG, SQUARED
from ensemble_core.learners.base import Fit, Learner, Sample


class Mlp(Learner):
    """A neural network that learns a curve for each number and a vector for each category."""

    learner: Literal["mlp"] = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1, le=2048)], ...] = Field(
        (128, 128), min_length=1, max_length=8, description="The width of each hidden layer."
    )
    epochs: int | None = Field(
        None, ge=1, le=10_000, description="Passes over the rows. Default: fewer for more rows."
    )
    learning_rate: float = Field(0.005, gt=0, le=1, description="The peak size of a step.")
    weight_decay: float = Field(0.05, ge=0, le=1, description="Pulls the weights towards 0.")
    dropout: float = Field(0.1, ge=0, le=0.9, description="The share of units off in each step.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        usable = self.usable(data.features)
        width = int(np.clip(200 // max(len(usable), 1), 1, 4))
        embedding = make_embedding(data, usable, knots=33, number_width=width, level_width=8)
        weight, rows = data.weight * sample.counts, np.flatnonzero(sample.counts)
        targets = np.zeros((data.rows, 1), np.float32)
        if data.n_classes:
            link, loss, mean, spread = SOFTMAX, LOG, 0.0, 1.0
            first = np.log(class_shares(data.y[rows], weight[rows], data.n_classes))
        else:
            link, loss, first = IDENTITY, SQUARED, np.zeros(1)
            mean, spread = mean_and_spread(data.y[rows], weight[rows])
        targets[rows, 0] = (data.y[rows] - mean) / spread
        if not data.n_classes and not targets.any():
            spread = 0.0  # a constant target is predicted exactly
        batch = min(128, len(rows))
        steps = math.ceil((self.epochs or 20) * len(rows) / batch)
        schedule = Schedule(steps, batch, self.learning_rate, self.weight_decay, self.dropout)
        objective = Objective(loss, targets, weight, first)
        trainer = Trainer(embedding, self.hidden, objective, schedule, sample.seed)
        cut_short = trainer.run(sample.deadline)
        return Fit(trainer.network(link, mean, spread), cut_short=cut_short)
