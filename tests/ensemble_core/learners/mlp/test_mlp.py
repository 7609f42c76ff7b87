"""The network's compiled loops against plain NumPy versions, and what it learns."""

import itertools
import time

import numpy as np
import pytest
from scipy.special import softmax

from ensemble_core.learners.base import Sample
from ensemble_core.learners.mlp import train_jit as training
from ensemble_core.learners.mlp.learner import Mlp
from ensemble_core.learners.mlp.soap import _RotatedLayer
from ensemble_core.learners.mlp.trainer import Hyperparameters, NetworkLoss, Schedule, Trainer
from ensemble_core.learners.shared.embedding_train import make_embedding
from ensemble_core.learners.shared.embedding_train_jit import adam
from ensemble_core.learners.shared.links_jit import IDENTITY
from tests.ensemble_core.learners.sets import assert_is_gradient, awkward, fit, rmse, training_set

LOSSES = {
    training.SQUARED: lambda scores, targets: (scores[:, 0] - targets[:, 0]) ** 2 / 2,
    training.LOG: lambda scores, targets: -np.log(softmax(scores, 1)[:, 1]),
    training.MIXTURE_SQUARED: lambda scores, targets: (
        (softmax(scores, 1) * targets).sum(1) ** 2 / 2
    ),
    training.MIXTURE_LOG: lambda scores, targets: -np.log((softmax(scores, 1) * targets).sum(1)),
}


def random_trainer(data, loss, hidden):
    rng, outputs = np.random.default_rng(0), 1 if loss == training.SQUARED else 3
    targets = rng.uniform(0.1, 1, (data.rows, outputs)).astype(np.float32)
    if loss == training.LOG:
        targets[:] = 1
    embedding = make_embedding(data, np.arange(7), knots=9, number_width=3, level_width=4)
    objective = NetworkLoss(loss, targets, data.weight, np.zeros(outputs))
    trainer = Trainer(
        data, embedding, objective, Hyperparameters(hidden, data.rows, 0.01, 0, 0), seed=0
    )
    trainer.state[0] = rng.normal(0, 0.3, trainer.state.shape[1])
    return trainer


def plain_scores(trainer, x):
    grid, table = trainer.embedding.grid, trainer.embedding.table(trainer.state[0])
    columns = []
    for (feature, knot, cell, _), (_, end, last, _) in itertools.pairwise(grid.layout):
        for channel in table[cell:last].reshape(end - knot + 2, -1).T:
            between = np.interp(x[:, feature], grid.knots[knot:end], channel[1:-1])
            columns.append(np.where(np.isnan(x[:, feature]), channel[0], between))
    values = np.array(columns).T
    for layer in trainer.layers():
        scores = values @ layer[:-1] + layer[-1]
        values = scores * (1 + scores / np.hypot(1, scores)) / 2
    return scores


@pytest.mark.parametrize("hidden", [(1,), (32,), (70, 33, 5)])
def test_inference_matches_a_plain_twin(hidden):
    trainer, x = random_trainer(awkward(0), training.SQUARED, hidden), awkward(0, seed=1).x
    assert trainer.network(IDENTITY).predict(x) == pytest.approx(plain_scores(trainer, x), abs=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_is_that_of_the_loss(loss):
    data = awkward(0)
    trainer = random_trainer(data, loss, (12, 7))
    start = trainer.state[0].copy()
    trainer.anneal(np.arange(data.rows), 1, np.inf)
    trainer.state[0] = start

    def mean_loss():
        losses = LOSSES[loss](plain_scores(trainer, data.x), trainer.objective.targets)
        return np.mean(data.weight * losses)

    starts = [0, trainer.embedding.features, *trainer.starts]
    assert_is_gradient(trainer.state[1], mean_loss, trainer.state[0], starts)


@pytest.mark.parametrize("optimizer", ["adam", "soap"])
def test_it_learns_curves_and_levels_together(optimizer):
    rng = np.random.default_rng(0)
    x = np.c_[rng.uniform(0, 6, 2000), rng.integers(4, size=2000), rng.normal(size=2000)]
    y = 1e6 + 100 * np.sin(x[:, 0]) * np.array([1, -1, 2, 0])[x[:, 1].astype(int)]
    predictor = fit(
        Mlp(hidden=(64, 64), optimizer=optimizer),
        training_set(x, y, levels={1: 4}),
        np.arange(2000) < 1500,
    )
    assert rmse(predictor.predict(x[1500:]), y[1500:]) < 0.1 * y.std()


def test_a_rotated_layer_solves_a_problem_too_ill_conditioned_for_adam():
    rng = np.random.default_rng(0)
    x, truth = rng.normal(size=(500, 1)) + 0.01 * rng.normal(size=(500, 8)), rng.normal(size=(8, 3))
    plain, rotated = np.zeros((2, 4, 24), np.float32)
    layer = _RotatedLayer(*rotated[:2].reshape(2, 8, 3))
    for step in range(300):
        for state in (plain, rotated):
            state[1] = (x.T @ x @ (state[0].reshape(8, 3) - truth)).ravel()
        rate = 0.1 * (1 - step / 300)
        adam(plain, 0, 24, step, rate, 0.0, 0.95)
        layer.step(step, rate, 0.0)
    assert np.std(rotated[0] - truth.ravel()) < 0.1 * np.std(plain[0] - truth.ravel())


def test_it_does_not_learn_noise():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 600, 10))
    data = training_set(x, rng.integers(2, size=600), 2)
    stds = [fit(Mlp(), data, seed=seed).predict(new)[:, 1].std() for seed in range(7)]
    assert np.median(stds) < 0.1 < fit(Mlp(epochs=100), data).predict(new)[:, 1].std()


def test_a_deadline_is_reported():
    data = awkward(0)
    assert Mlp(epochs=5000).fit(data, Sample(np.ones(data.rows), 0, deadline=0)).cut_short
    assert not Mlp(epochs=2).fit(data, Sample(np.ones(data.rows), 0)).cut_short


def test_a_shortened_schedule_still_reaches_its_end(monkeypatch):
    schedule, progress = Schedule(steps=10_000, deadline=500), []
    monkeypatch.setattr(time, "time", lambda: schedule.done)  # a second for each step
    while len(part := schedule.advance(10)):
        progress += part.tolist()
    assert len(progress) <= 510 and progress == sorted(progress) and progress[-1] > 0.99
