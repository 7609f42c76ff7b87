"""A multilayer perceptron over learned embeddings of the features."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import share_of_time, validation_mask
from ensemble_core.learners.mlp.soap import SoapTrainer
from ensemble_core.learners.mlp.train_jit import LOG, SQUARED
from ensemble_core.learners.mlp.trainer import Hyperparameters, NetworkLoss, Trainer
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX
from ensemble_core.learners.shared.summaries import class_frequencies, mean_and_std

_MAX_VALIDATION_ROWS = 3000
_FULL_RATE_SHARE = 0.6  # This share of the longest schedule runs at the full learning rate.
_FULL_WIDTH_FEATURES = 40  # Beyond this many features, the total number of curves stops growing.


class Mlp(Learner):
    """A neural network that learns a curve for each number and a vector for each category."""

    learner: Literal["mlp"] = "mlp"
    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field(
        (128, 128), min_length=1, max_length=8, description="The width of each hidden layer."
    )
    curves: int = Field(4, ge=1, le=32, description="The most curves learned for each number.")
    knots: int = Field(65, ge=3, le=513, description="About the most points on a curve.")
    epochs: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="Passes over the rows. Default: as many as help on a part of them, up to a "
        "limit that falls as the table grows.",
    )
    optimizer: Literal["adam", "soap"] = Field(
        "adam", description="`soap` takes longer, and is often more accurate."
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
        width = max(self.curves * _FULL_WIDTH_FEATURES // max(len(usable), _FULL_WIDTH_FEATURES), 1)
        embedding = make_embedding(
            data, usable, knots=self.knots, number_width=width, level_width=8
        )
        weight, rows = data.weight * sample.counts, np.flatnonzero(sample.counts)
        if data.n_classes:
            link, loss, mean, std = SOFTMAX, LOG, 0.0, 1.0
            first = np.log(class_frequencies(data.y[rows], weight[rows], data.n_classes))
        else:
            link, loss, first = IDENTITY, SQUARED, np.zeros(1)
            mean, std = mean_and_std(data.y[rows], weight[rows])
        targets = np.zeros((data.rows, 1), np.float32)
        targets[rows, 0] = (data.y[rows] - mean) / std
        if not data.n_classes and not targets.any():
            std = 0.0  # A constant target is predicted exactly.

        settings = self._settings(len(rows), data.n_classes)
        trainer = (SoapTrainer if self.optimizer == "soap" else Trainer)(
            data, embedding, NetworkLoss(loss, targets, weight, first), settings, sample.seed
        )
        if self.epochs:
            steps, late = math.ceil(self.epochs * len(rows) / settings.batch), False
        else:
            steps, late = _stop_early(trainer, link, data, rows, sample)
        late |= trainer.anneal(rows, steps, sample.deadline)
        return Fit(trainer.network(link, mean, std), cut_short=late)

    def _settings(self, rows: int, n_classes: int) -> Hyperparameters:
        decay, dropout = min(20 / math.sqrt(rows), 0.7), 0.3 if n_classes else 0.1
        return Hyperparameters(
            hidden=self.hidden,
            batch=min(rows, 128 if rows < 10_000 and self.optimizer == "adam" else 256),
            learning_rate=self.learning_rate,
            weight_decay=decay if self.weight_decay is None else self.weight_decay,
            dropout=dropout if self.dropout is None else self.dropout,
        )


def usual_steps_of(rows: int) -> float:
    """Return the longest schedule that early stopping allows, in batches of 128 rows."""
    return 30 * math.sqrt(rows)


def _stop_early(
    trainer: Trainer, link: int, data: TrainingSet, rows: Indices, sample: Sample
) -> tuple[int, bool]:
    """Train with early stopping. Return how many steps to anneal on the whole sample, and whether
    the deadline passed. The best length differs a hundredfold between noisy and clean tables."""
    longest = math.ceil(usual_steps_of(len(rows)) * min(1, 128 / trainer.settings.batch))
    part = validation_mask(data, rows, _MAX_VALIDATION_ROWS, sample.seed)
    if part is None:
        return longest, False
    validation = rows[part][: 2 * _MAX_VALIDATION_ROWS]
    x, y = data.x[validation], trainer.objective.targets[validation, 0]

    def losses() -> Floats:
        predicted, weight = trainer.network(link).predict(x), trainer.objective.weight[validation]
        if data.n_classes:
            return -weight * np.log(predicted[np.arange(len(y)), y.astype(np.int64)] + 1e-4)
        return weight * (predicted[:, 0] - y) ** 2

    deadline = share_of_time(sample.deadline, _FULL_RATE_SHARE)
    steps, late = trainer.stop_early(
        rows[~part], round(_FULL_RATE_SHARE * longest), losses, deadline
    )
    return round(steps * (1 / _FULL_RATE_SHARE - 1)) + 10, late
