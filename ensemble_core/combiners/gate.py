"""A gate: a small network that says how much each member should count for each row."""

import math

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.linear.descent import minimise
from ensemble_core.learners.mlp.train_jit import MIXTURE_LOG, MIXTURE_SQUARED
from ensemble_core.learners.mlp.trainer import Hyperparameters, NetworkLoss, Trainer
from ensemble_core.learners.predictor import Predictor
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.links_jit import SOFTMAX
from ensemble_core.validation.sampling import random_part

_SETTINGS = Hyperparameters(
    hidden=(32,), batch=128, learning_rate=0.02, weight_decay=0.1, dropout=0.1
)
_JUDGED_SHARE = 0.25
_STRENGTHS = (0.0, 0.25, 0.5, 0.75, 1.0)
_MOST_CELLS = 500_000  # rows times members, for the fixed weights and for judging


def fit_gate(data: TrainingSet, sample: Sample, predictions: Floats) -> Predictor:
    """From held-out `predictions` (members by rows by outputs), a predictor of members' weights.

    It starts from the best fixed weights, and departs from them only as far as pays on rows that
    it did not train on.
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
    share = min(_JUDGED_SHARE, most / len(rows))
    judged = rows[random_part(data.units[rows], None, share, sample.seed)]

    everything = np.arange(len(data.features))
    embedding = make_embedding(data, everything, knots=9, number_width=1, level_width=4)
    trainer = Trainer(
        data, embedding, NetworkLoss(loss, evidence, weight, fixed), _SETTINGS, sample.seed
    )
    if not 1 < len(judged) < len(rows):
        return trainer.network(SOFTMAX)
    steps = min(max(len(rows) // 8, 100), 4000)
    trainer.anneal(np.setdiff1d(rows, judged), steps, sample.deadline)
    last = trainer.layers()[-1]
    learned = last.copy()

    def gate(strength: float) -> Predictor:
        last[:] = strength * learned
        last[-1] += (1 - strength) * fixed
        return trainer.network(SOFTMAX)

    mixtures = [
        (gate(s).predict(data.x[judged]) * evidence[judged]).sum(axis=1) for s in _STRENGTHS
    ]
    losses = _losses(np.array(mixtures), loss)[0] * weight[judged]
    # A gain must stand clear of its own standard error.
    gains = losses[0] - losses
    sure = gains.mean(axis=1) - gains.std(axis=1) / math.sqrt(len(judged))
    return gate(_STRENGTHS[sure.argmax()])


def _losses(mixed: Floats, loss: int) -> tuple[Floats, Floats]:
    """Each row's loss, and its slope."""
    return (mixed**2 / 2, mixed) if loss == MIXTURE_SQUARED else (-np.log(mixed), -1 / mixed)


def _fixed_logits(evidence: Floats, weight: Floats, loss: int) -> Floats:
    """A faint pull towards equal weights leaves each member enough for the gate to raise it."""
    share, pull = weight / weight.sum(), 1e-4 / evidence.shape[1]

    def objective(logits: Floats) -> tuple[float, Floats]:
        shares = np.exp(logits - logits.max())
        shares /= shares.sum()
        losses, slopes = _losses(evidence @ shares, loss)
        in_shares = (share * slopes) @ evidence
        gradient = shares * (in_shares - shares @ in_shares) + 2 * pull * logits
        return share @ losses + pull * logits @ logits, gradient

    return minimise(objective, np.zeros(evidence.shape[1]), 1e-9, math.inf)[0]
