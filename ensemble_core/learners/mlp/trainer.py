"""Trains a neural network, on a schedule that shrinks to meet a deadline."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.mlp.predictor import MlpPredictor
from ensemble_core.learners.mlp.train_jit import SQUARED, train_steps
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.embedding_train import Embedding
from ensemble_core.learners.shared.linalg_jit import pack

_WARM_UP = 30  # The learning rate rises for this many steps.
_FIRST_CURVES = 0.5  # Embeddings start with random curves of this size.


@dataclass(frozen=True)
class Hyperparameters:
    hidden: tuple[int, ...]
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float


@dataclass(frozen=True)
class NetworkLoss:
    loss: int  # `train_jit` lists the losses.
    targets: Singles  # Every row of the training set has a row here.
    weight: Floats  # It is 0 for a row outside the sample.
    first_scores: Floats  # The untrained network gives these scores.


class Trainer:
    """All parameters lie in one vector: the embedding's, then each layer's weights and bias."""

    def __init__(
        self,
        data: TrainingSet,
        embedding: Embedding,
        objective: NetworkLoss,
        settings: Hyperparameters,
        seed: int,
    ) -> None:
        self.embedding, self.objective, self.settings = embedding, objective, settings
        self.sizes = np.array([embedding.outputs, *settings.hidden, len(objective.first_scores)])
        cells = [(depth + 1) * width for depth, width in pairwise(self.sizes)]
        self.starts = np.cumsum([embedding.features + len(embedding.base), *cells])
        self.state = np.zeros((4, self.starts[-1]), np.float32)  # `adam` describes the rows.
        self.steps_taken = 0

        self._rng = rng = np.random.default_rng(seed)
        curves = rng.normal(0, _FIRST_CURVES, len(embedding.base)) * embedding.is_curve()
        self.state[0, embedding.features : self.starts[0]] = curves
        *inner, last = self.layers()
        for layer in inner:
            layer[:-1] = rng.normal(0, math.sqrt(2 / len(layer)), layer[:-1].shape)
            layer[-1] = rng.normal(0, 0.3, layer.shape[1])
        last[-1] = objective.first_scores

        self._places = data.shared(("places", embedding), lambda: embedding.places(data.x))
        weight = objective.weight
        self._weight = (weight * (np.count_nonzero(weight) / weight.sum())).astype(np.float32)
        units = settings.batch * int(self.sizes.sum())
        self._work = np.empty((4, max(units, len(embedding.base))), np.float32)
        # Each step reads its dropout mask from a random place in one longer mask.
        kept = rng.random(2 * units) >= settings.dropout
        self._keep = (kept / (1 - settings.dropout)).astype(np.float32)
        # The deadline is checked after this many steps, which take some hundredths of a second.
        self._chunk = int(np.clip(3e8 / (settings.batch * self.starts[-1]), 1, 100))

    def layers(self, part: int = 0) -> list[Singles]:
        """Return each layer's view of one row of `state`, by default the weights."""
        spans = zip(pairwise(self.starts), self.sizes[1:], strict=True)
        return [self.state[part, start:stop].reshape(-1, width) for (start, stop), width in spans]

    def network(self, link: int, offset: float = 0.0, scale: float = 1.0) -> MlpPredictor:
        table = self.embedding.table(self.state[0])
        panels = np.concatenate([pack(layer) for layer in self.layers()])
        units = np.array([[offset, scale]])
        return MlpPredictor(self.embedding.grid, table[None], self.sizes, panels[None], units, link)

    def anneal(self, rows: Indices, steps: int, deadline: float) -> bool:
        """Train as the rate falls to 0, and return whether the deadline shortened the schedule."""
        schedule, batches = Schedule(steps, deadline), self._batches(rows, self._chunk)
        while len(progress := schedule.advance(self._chunk)):
            self._train(next(batches)[: len(progress)], 1 - progress)
        return schedule.done < steps

    def stop_early(
        self, rows: Indices, steps: int, losses: Callable[[], Floats], deadline: float
    ) -> tuple[int, bool]:
        """Train at the full rate, then restore the last weights whose validation `losses` were not
        clearly above the best.

        Return the steps up to that point, and whether the deadline passed. Validation uses a
        running average of the weights, which removes the noise of a high learning rate.
        """
        chunk = min(self._chunk, max(steps // 100, 4))
        batches, average = self._batches(rows, chunk), self.state[0].copy()
        # Squared error is noisy on a long plateau, whereas rising log loss means overfitting.
        tolerance = 1.0 if self.objective.loss == SQUARED else 0.0  # This is in standard errors.
        kept, kept_step, least, next_check, late = average.copy(), 0, losses(), 0.0, False
        while self.steps_taken < min(steps, 2 * kept_step + steps // 8 + _WARM_UP) and not late:
            self._train(next(batches), np.ones(chunk))
            average += 6 * chunk / (self.steps_taken + 5 * chunk) * (self.state[0] - average)
            late = awake.now() > deadline
            if self.steps_taken >= min(next_check, steps) or late:
                next_check, current = 1.2 * self.steps_taken, self.state[0].copy()
                self.state[0] = average
                seen = losses()
                self.state[0] = current
                least = min(least, seen, key=np.sum)
                rise = seen - least
                if rise.mean() <= tolerance * rise.std() / math.sqrt(len(rise)):
                    kept, kept_step = average.copy(), self.steps_taken
        self.state[0] = kept
        return kept_step, late

    def _train(self, batches: Indices, heights: Floats) -> None:
        warm_up = np.minimum((self.steps_taken + 1 + np.arange(len(batches))) / _WARM_UP, 1)
        masks = self._rng.integers(len(self._keep) // 2, size=len(batches))
        self._take_steps(batches, masks, warm_up * heights)
        self.steps_taken += len(batches)

    def _take_steps(self, batches: Indices, masks: Indices, heights: Floats) -> None:
        embedding, objective, settings = self.embedding, self.objective, self.settings
        train_steps(
            embedding.grid.layout, embedding.ordered, embedding.base, self._places,
            objective.targets, self._weight, objective.loss, self.sizes, self.starts, self.state,
            self._work, self._keep, masks, batches, self.steps_taken,
            settings.learning_rate * heights, float(settings.weight_decay),
        )  # fmt: skip

    def _batches(self, rows: Indices, chunk: int) -> Iterator[Indices]:
        """Yield shuffled batches of the rows without end, `chunk` batches at a time."""
        wanted, queue = chunk * self.settings.batch, np.empty(0, np.int64)
        while True:
            if len(queue) < wanted:
                passes = np.tile(rows, (math.ceil(wanted / len(rows)), 1))
                queue = np.concatenate([queue, self._rng.permuted(passes, axis=1).ravel()])
            yield queue[:wanted].reshape(chunk, -1)
            queue = queue[wanted:]


class Schedule:
    """Tracks progress through the learning rate schedule. When the remaining steps cannot fit in
    the remaining time, each covers more of the schedule, so training still ends at a low rate."""

    def __init__(self, steps: int, deadline: float) -> None:
        self.steps, self.deadline = steps, deadline
        self.done, self.progress = 0, 0.0
        # Keeping the least seconds for a step means that a stall changes nothing.
        self._quickest = math.inf
        self._last = (0.0, 0)

    def advance(self, count: int) -> Floats:
        """Return the progress, from 0 to 1, of each of up to `count` more steps."""
        now, left = awake.now(), self.steps - self.done
        then, taken = self._last
        if self.progress >= 1 or (self.done and now >= self.deadline):
            return np.empty(0)
        if taken:
            self._quickest = min(self._quickest, max(now - then, 1e-9) / taken)
        if self.done > taken:  # The first chunk also loads the compiled loops.
            left = int(min(left, (self.deadline - now) / self._quickest + 1))
        count, stride = min(count, left), (1 - self.progress) / left
        progress = self.progress + stride * (np.arange(count) + 0.5)
        self.progress = 1.0 if count == left else self.progress + stride * count
        self.done, self._last = self.done + count, (now, count)
        return progress
