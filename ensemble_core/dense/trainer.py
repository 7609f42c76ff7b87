"""Trains a neural network on a fixed schedule, which shrinks to meet a deadline."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.dense.embedding import Embedding
from ensemble_core.kernels.embedding_training import build_table
from ensemble_core.kernels.grid import Singles
from ensemble_core.kernels.network_training import train_steps
from ensemble_core.predictors.network import Network, pack

_WARM_UP = 0.05


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    learning_rate: float
    weight_decay: float
    dropout: float
    scale_rate: float = 3.0
    table_rate: float = 3.0
    table_noise: float = 0.3


@dataclass(frozen=True)
class Objective:
    loss: int  # from `kernels.network_training`
    targets: Singles  # a row for every row of the training set
    weight: Floats  # 0 for a row that is not trained on
    first_scores: Floats  # what the untrained network answers


class Trainer:
    """All parameters lie in one vector: the embedding's, then each layer's weights and bias."""

    def __init__(
        self,
        embedding: Embedding,
        hidden: tuple[int, ...],
        objective: Objective,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self.embedding, self.objective, self.schedule = embedding, objective, schedule
        self.rng = np.random.default_rng(seed)
        self.rows = np.flatnonzero(objective.weight)
        self.sizes = np.array([embedding.outputs, *hidden, len(objective.first_scores)])
        cells = [(depth + 1) * width for depth, width in pairwise(self.sizes)]
        self.starts = np.cumsum([embedding.features + len(embedding.base), *cells])
        self.state = np.zeros((4, self.starts[-1]), np.float32)

        changes = self.state[0, embedding.features : self.starts[0]]
        changes[:] = self.rng.normal(0, schedule.table_noise, len(changes))
        *inner, last = self.layers()
        for layer in inner:
            layer[:-1] = self.rng.normal(0, math.sqrt(2 / len(layer)), layer[:-1].shape)
            layer[-1] = self.rng.normal(0, 0.3, layer.shape[1])
        last[-1] = objective.first_scores

    def layers(self) -> list[Singles]:
        spans = zip(pairwise(self.starts), self.sizes[1:], strict=True)
        return [self.state[0, start:stop].reshape(-1, width) for (start, stop), width in spans]

    def run(self, deadline: float) -> bool:
        """Train, and say whether the deadline shortened the schedule."""
        plan, embedding, objective = self.schedule, self.embedding, self.objective
        weight = (objective.weight / objective.weight[self.rows].mean()).astype(np.float32)
        cells = plan.batch * int(self.sizes.sum())
        work = np.empty((4, max(cells, len(embedding.base))), np.float32)
        # Each step reads its dropout mask from a random place in one longer mask.
        keep = (self.rng.random(2 * cells) >= plan.dropout) / np.float32(1 - plan.dropout)
        relative = plan.learning_rate * np.array([plan.scale_rate, plan.table_rate, 1])
        chunk = int(np.clip(3e8 / (plan.batch * self.starts[-1]), 1, 100))
        pace = Pace(plan.steps, deadline)
        for batches in self._batches(chunk):
            step, progress = pace.done, pace.advance(len(batches))
            if not len(progress):
                break
            height = np.minimum(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
            train_steps(
                embedding.grid.layout, embedding.ordered, embedding.base, embedding.places,
                objective.targets, weight, objective.loss, self.sizes, self.starts, self.state,
                work, keep, self.rng.integers(cells, size=len(progress)), batches[: len(progress)],
                step, np.outer(height, relative), plan.weight_decay,
            )  # fmt: skip
        return pace.done < plan.steps

    def _batches(self, chunk: int) -> Iterator[Indices]:
        """Endless shuffled passes over the rows, `chunk` batches at a time."""
        wanted, queue = chunk * self.schedule.batch, np.empty(0, np.int64)
        while True:
            if len(queue) < wanted:
                passes = np.tile(self.rows, (math.ceil(wanted / len(self.rows)), 1))
                queue = np.concatenate([queue, self.rng.permuted(passes, axis=1).ravel()])
            yield queue[:wanted].reshape(chunk, -1)
            queue = queue[wanted:]

    def network(self, link: int, offset: float = 0.0, scale: float = 1.0) -> Network:
        embedding, table = self.embedding, np.empty_like(self.embedding.base)
        build_table(embedding.grid.layout, embedding.ordered, embedding.base, self.state[0], table)
        panels = np.concatenate([pack(layer) for layer in self.layers()])
        units = np.array([[offset, scale]])
        return Network(embedding.grid, table[None], self.sizes, panels[None], units, link)


class Pace:
    """How far through its schedule each step is. When the steps left cannot fit in the time
    left, each covers more of the schedule, so that training still ends at a low rate."""

    def __init__(self, steps: int, deadline: float) -> None:
        self.steps, self.deadline = steps, deadline
        self.done, self.progress = 0, 0.0
        self._quickest = math.inf  # seconds a step; the least, so that a stall changes nothing
        self._last = (0.0, 0)

    def advance(self, count: int) -> Floats:
        """The progress, from 0 to 1, of each of up to `count` more steps."""
        now, left = time.time(), self.steps - self.done
        then, taken = self._last
        if self.progress >= 1 or (self.done and now >= self.deadline):
            return np.empty(0)
        if taken:
            self._quickest = min(self._quickest, max(now - then, 1e-9) / taken)
        if self.done > taken:  # the first chunk also pays for loading the kernels
            left = int(min(left, (self.deadline - now) / self._quickest + 1))
        count, stride = min(count, left), (1 - self.progress) / left
        progress = self.progress + stride * (np.arange(count) + 0.5)
        self.progress = 1.0 if count == left else self.progress + stride * count
        self.done, self._last = self.done + count, (now, count)
        return progress
