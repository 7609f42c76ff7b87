"""The pocket perceptron."""

import math
import time
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.linear.design import Design, make_terms
from ensemble_core.learners.linear.predictor import Affine
from ensemble_core.learners.linear.train_jit import pocket_updates
from ensemble_core.learners.shared.links_jit import VOTE

# An update may score every row, so a large table is sampled down to about this many values.
_CELLS = 500_000
_LEAST_ROWS = 2000
_UPDATES_A_ROUND = 1000


class Pocket(Learner):
    """A perceptron that keeps the best weights it has seen. It gives a vote, not a probability."""

    regresses: ClassVar[bool] = False

    learner: Literal["pocket"] = "pocket"
    iterations: int = Field(1000, ge=1, le=1_000_000, description="Updates for each class.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        terms = make_terms(data, self.usable(data.features), fenced=True)
        design, rng = Design(data, terms, sample.counts), np.random.default_rng(sample.seed)
        rows, most = design.rows, max(_CELLS // (terms.dense + len(terms.indicators)), _LEAST_ROWS)
        block = design.block(rng.choice(rows, min(len(rows), most), replace=False))
        columns = np.ascontiguousarray(block.dense.T)

        labels = range(data.n_classes) if data.n_classes > 2 else [1]
        weights, cut_short = np.zeros((len(labels), terms.width)), False
        for best, label in zip(weights, labels, strict=True):
            sign = np.where(block.y == label, 1.0, -1.0)
            if sign.min() == sign.max():
                best[0] = sign[0] * 1e6  # beyond any distance, so it never wins or never loses
                continue
            signed = sign * block.weight
            current, error, left = np.zeros(terms.width), math.inf, self.iterations
            while left and error:
                late = time.time() > sample.deadline
                draws = rng.random(min(left, 10 if late else _UPDATES_A_ROUND))
                error = pocket_updates(columns, block.slots, signed, draws, current, best, error)
                left -= len(draws)
                if late:
                    cut_short |= left > 0
                    break
            # Classes compete by their distance from their own boundary.
            best /= math.sqrt(best[1:] @ best[1:]) or 1.0
        return Fit(Affine(terms, weights[None], VOTE, data.outputs), cut_short=cut_short)
