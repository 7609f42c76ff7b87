"""The gate is a small neural network that weights the members differently for each row."""

import math

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.mlp.train_jit import MIXTURE_LOG, MIXTURE_SQUARED
from ensemble_core.learners.mlp.trainer import Hyperparameters, NetworkLoss, Trainer
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.lbfgs import minimise
from ensemble_core.learners.shared.links_jit import SOFTMAX
from ensemble_core.validation.sampling import random_part

_SETTINGS = Hyperparameters(
    hidden=(32,), batch=128, learning_rate=0.02, weight_decay=0.1, dropout=0.1
)
_VALIDATION_FRACTION = 0.25
_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
# The fixed weights and validation each use at most this many rows times members.
_MOST_CELLS = 500_000


def fit_gate(data: TrainingSet, sample: Sample, predictions: Floats) -> Predictor:
    """Fit a predictor of the members' weights to held-out `predictions` (members by rows by
    outputs).

    Training starts from the best fixed weights. The result is shrunk back towards them unless it
    does better on validation rows.
    """
    rows, weight = np.flatnonzero(sample.counts), data.weight * sample.counts
    evidence = np.zeros((data.rows, len(predictions)), np.float32)
    if data.n_classes:
        loss = MIXTURE_LOG
        evidence[rows] = np.maximum(predictions[:, rows, data.y[rows].astype(np.int64)].T, 1e-6)
    else:
        loss = MIXTURE_SQUARED
        errors = (predictions[:, rows, 0] - data.y[rows]).T
        typical = np.abs(errors).mean(axis=0).min() or np.abs(errors).max() or 1.0
        evidence[rows] = np.clip(errors / typical, -1e4, 1e4)

    rng, most = np.random.default_rng(sample.seed), max(_MOST_CELLS // len(predictions), 1000)
    some = rng.permutation(rows)[:most]
    fixed = _fixed_logits(evidence[some].astype(np.float64), weight[some], loss)
    share = min(_VALIDATION_FRACTION, most / len(rows))
    validation = rows[random_part(data.units[rows], None, share, sample.seed)]

    everything = np.flatnonzero([not feature.holds_letters for feature in data.features])
    embedding = make_embedding(data, everything, knots=9, number_width=1, level_width=4)
    trainer = Trainer(
        data, embedding, NetworkLoss(loss, evidence, weight, fixed), _SETTINGS, sample.seed
    )
    if not 1 < len(validation) < len(rows):
        return trainer.network(SOFTMAX)
    steps = min(max(len(rows) // 8, 100), 4000)
    trainer.anneal(np.setdiff1d(rows, validation), steps, sample.deadline)
    last = trainer.layers()[-1]
    learned = last.copy()

    def gate(strength: float) -> Predictor:
        last[:] = strength * learned
        last[-1] += (1 - strength) * fixed
        return trainer.network(SOFTMAX)

    mixtures = [
        (gate(s).predict(data.x[validation]) * evidence[validation]).sum(axis=1) for s in _STRENGTHS
    ]
    losses = _losses(np.array(mixtures), loss)[0] * weight[validation]
    # A gain counts only as far as it exceeds its standard error.
    gains = losses[0] - losses
    sure = gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(len(validation))
    return gate(_STRENGTHS[sure.argmax()])


def _losses(mixed: Floats, loss: int) -> tuple[Floats, Floats]:
    """Return each row's loss and its derivative."""
    return (mixed**2 / 2, mixed) if loss == MIXTURE_SQUARED else (-np.log(mixed), -1 / mixed)


def _fixed_logits(evidence: Floats, weight: Floats, loss: int) -> Floats:
    """Fit fixed weights. A slight penalty keeps each above 0, so that the gate can raise it."""
    share, pull = weight / weight.sum(), 1e-4 / evidence.shape[1]

    def objective(logits: Floats) -> tuple[float, Floats]:
        shares = np.exp(logits - logits.max())
        shares /= shares.sum()
        losses, slopes = _losses(evidence @ shares, loss)
        in_shares = (share * slopes) @ evidence
        gradient = shares * (in_shares - shares @ in_shares) + 2 * pull * logits
        return share @ losses + pull * logits @ logits, gradient

    return minimise(objective, np.zeros(evidence.shape[1]), 1e-9, math.inf)[0]
