"""A multilayer perceptron over learned embeddings of the features."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import share_of_time, watched_part
from ensemble_core.learners.mlp.train_jit import LOG, SQUARED
from ensemble_core.learners.mlp.trainer import Hyperparameters, NetworkLoss, Trainer
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX
from ensemble_core.learners.shared.summaries import class_shares, mean_and_spread

_MOST_WATCHED = 3000
_EXPLORED = 0.6  # of the longest schedule; the rest anneals
_EMBEDDED_NUMBERS = 160  # outputs shared among the features, up to 4 each


class Mlp(Learner):
    """A neural network that learns a curve for each number and a vector for each category."""

    learner: Literal["mlp"] = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field(
        (128, 128), min_length=1, max_length=8, description="The width of each hidden layer."
    )
    epochs: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Passes over the rows. Default: as many as help on a part of them, up to a "
        "limit that falls as the table grows.",
    )
    learning_rate: float = Field(0.015, gt=0, le=1, description="The peak size of a step.")
    weight_decay: float | None = Field(
        None, ge=0, le=1, description="Pulls the weights towards 0. Default: less for more rows."
    )
    dropout: float | None = Field(
        None,
        ge=0,
        le=0.9,
        description="The share of units left out of each step. Default: 0.3 for classes, else 0.1.",
    )

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        usable = self.usable(data.features)
        width = min(max(_EMBEDDED_NUMBERS // max(len(usable), 1), 1), 4)
        embedding = make_embedding(data, usable, knots=65, number_width=width, level_width=8)
        weight, rows = data.weight * sample.counts, np.flatnonzero(sample.counts)
        if data.n_classes:
            link, loss, mean, spread = SOFTMAX, LOG, 0.0, 1.0
            first = np.log(class_shares(data.y[rows], weight[rows], data.n_classes))
        else:
            link, loss, first = IDENTITY, SQUARED, np.zeros(1)
            mean, spread = mean_and_spread(data.y[rows], weight[rows])
        targets = np.zeros((data.rows, 1), np.float32)
        targets[rows, 0] = (data.y[rows] - mean) / spread
        if not data.n_classes and not targets.any():
            spread = 0.0  # a constant target is predicted exactly

        settings = self._settings(len(rows), data.n_classes)
        trainer = Trainer(
            data, embedding, NetworkLoss(loss, targets, weight, first), settings, sample.seed
        )
        if self.epochs:
            steps, late = math.ceil(self.epochs * len(rows) / settings.batch), False
        else:
            steps, late = _explore(trainer, link, data, rows, sample)
        late |= trainer.anneal(rows, steps, sample.deadline)
        return Fit(trainer.network(link, mean, spread), cut_short=late)

    def _settings(self, rows: int, n_classes: int) -> Hyperparameters:
        decay, dropout = min(20 / math.sqrt(rows), 0.7), 0.3 if n_classes else 0.1
        return Hyperparameters(
            hidden=self.hidden,
            batch=min(rows, 128 if rows < 10_000 else 256),
            learning_rate=self.learning_rate,
            weight_decay=decay if self.weight_decay is None else self.weight_decay,
            dropout=dropout if self.dropout is None else self.dropout,
        )


def _explore(
    trainer: Trainer, link: int, data: TrainingSet, rows: Indices, sample: Sample
) -> tuple[int, bool]:
    """Train while a watched part of the sample gains, and return how long to anneal on all of it.

    The best length differs a hundredfold between noisy and clean tables of one size.
    """
    longest = math.ceil(30 * math.sqrt(len(rows)) * min(1, 128 / trainer.settings.batch))
    part = watched_part(data, rows, _MOST_WATCHED, sample.seed)
    if part is None:
        return longest, False
    watched = rows[part][: 2 * _MOST_WATCHED]
    x, y = data.x[watched], trainer.objective.targets[watched, 0]

    def losses() -> Floats:
        predicted, weight = trainer.network(link).predict(x), trainer.objective.weight[watched]
        if data.n_classes:
            return -weight * np.log(predicted[np.arange(len(y)), y.astype(np.int64)] + 1e-4)
        return weight * (predicted[:, 0] - y) ** 2

    deadline = share_of_time(sample.deadline, _EXPLORED)
    steps, late = trainer.explore(rows[~part], round(_EXPLORED * longest), losses, deadline)
    return round(steps * (1 / _EXPLORED - 1)) + 10, late
