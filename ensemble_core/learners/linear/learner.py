"""The learners that are linear in their terms, including the pocket perceptron."""

import math
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.linear.design import MAX_DIRECT_TERMS, Design, make_terms
from ensemble_core.learners.linear.predictor import LinearPredictor, Terms
from ensemble_core.learners.linear.reweighting import reweighted
from ensemble_core.learners.linear.solvers import (
    CrossProducts,
    Solution,
    solve_by_lbfgs,
    solve_exactly,
)
from ensemble_core.learners.linear.train_jit import pocket_updates
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX, VOTE
from ensemble_core.scoring.losses import SQUARED_ERROR

_MILD_PENALTY = 1.0  # This is a standard normal prior on each weight.
# A pocket update may score every row, so a large table is sampled to about this many values.
_POCKET_CELLS = 500_000
_POCKET_MIN_ROWS = 2000
_UPDATES_A_ROUND = 1000


class _LinearInTerms(Learner):
    """Regression has no penalty. Classification is logistic, with a mild L2 penalty."""

    stable: ClassVar[bool] = True
    monotone: ClassVar[bool] = True

    def minimises_loss(self, outline: Outline) -> bool:
        return True

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        """A monotone number whose weight has the wrong sign is left out, the worst one first."""
        terms = self._terms(data)
        signs = np.array([data.features[j].monotone for j in terms.numbers])
        free = np.ones(len(signs))
        while True:
            kept = replace(terms, scaling=terms.scaling * free[:, None])
            solve = partial(self._least_squares, terms=kept, sample=sample)
            is_plain = data.loss == SQUARED_ERROR
            fitted, cut_short = solve(data) if is_plain else reweighted(data, sample, solve)
            slopes = fitted.weights[0, :, 1 : 1 + len(signs)]
            slopes *= free
            if not (signs * slopes < 0).any():
                return Fit(replace(fitted, terms=terms), cut_short=cut_short)
            free[(signs * slopes[0]).argmin()] = 0

    def _least_squares(
        self, data: TrainingSet, terms: Terms, sample: Sample
    ) -> tuple[LinearPredictor, bool]:
        """For classes, this fits logistic regression instead."""
        design = Design(data, terms, sample.counts)
        if design.is_narrow and not data.n_classes:
            solution = self._solve(design, sample.deadline)
            weights, cut_short = solution.weights, solution.cut_short
        else:
            alpha = self._lbfgs_penalty(design, sample.deadline)
            weights, cut_short = solve_by_lbfgs(design, alpha, sample.deadline)
        return _predictor(design, weights), cut_short

    def leave_one_out(self, data: TrainingSet) -> Floats | None:
        if data.loss != SQUARED_ERROR or data.outline.is_monotone:
            return None
        design = Design(data, self._terms(data), np.ones(data.rows))
        if data.n_classes or not design.is_narrow or data.rows < 2:
            return None
        solution = self._solve(design, math.inf)
        slack = np.empty((data.rows, 1))
        for block, matrix in design.matrices():
            slack[block.rows, 0] = 1 - solution.leverage(matrix, block.weight)
        y = data.y[:, None]
        residual = y - _predictor(design, solution.weights).predict(data.x)
        # The formula is 0 / 0 for a row with a leverage of 1, such as a level's only row.
        singular = slack < 1e-6
        held_out = y - residual / np.where(singular, 1, slack)
        for row in np.flatnonzero(singular):
            others = Sample((np.arange(data.rows) != row).astype(np.float64), seed=0)
            held_out[row] = self.fit(data, others).predictor.predict(data.x[row : row + 1])[0]
        return held_out

    def _terms(self, data: TrainingSet) -> Terms:
        return make_terms(data, self.usable(data.features), clipped=data.n_classes > 0)

    def _solve(self, design: Design, deadline: float) -> Solution:
        return solve_exactly(design, deadline)

    def _lbfgs_penalty(self, design: Design, deadline: float) -> float:
        return _MILD_PENALTY if design.data.n_classes else 0.0


class Linear(_LinearInTerms):
    """Exact least squares, or logistic regression for classes."""

    learner: Literal["linear"] = "linear"


class Ridge(_LinearInTerms):
    """A linear or logistic model whose weights are shrunk, and which clips outliers."""

    learner: Literal["ridge"] = "ridge"
    alpha: float | None = Field(
        None,
        gt=0,
        le=1e12,
        description="The penalty on standardised columns' weights. Default: chosen from the rows.",
    )

    def _terms(self, data: TrainingSet) -> Terms:
        return make_terms(data, self.usable(data.features), clipped=True)

    def _solve(self, design: Design, deadline: float) -> Solution:
        return CrossProducts(design, deadline).solve(self.alpha)

    def _lbfgs_penalty(self, design: Design, deadline: float) -> float:
        if self.alpha or not design.is_narrow:
            return self.alpha or _MILD_PENALTY
        # As in discriminant analysis, logistic weights are about those of least squares on 0/1
        # targets divided by its residual variance, so its best penalty carries over.
        alpha, variance = CrossProducts(design, deadline).best_penalty()
        return max(alpha * variance, 0.01)


class Polynomial(_LinearInTerms):
    """Least squares (logistic for classes) on all products of the numbers up to a degree."""

    stable: ClassVar[bool] = False
    monotone: ClassVar[bool] = False

    learner: Literal["polynomial"] = "polynomial"
    degree: int = Field(2, ge=1, le=20, description="The most numbers multiplied in one term.")

    def check(self, outline: Outline) -> None:
        numbers = sum(not outline.features[j].levels for j in self.usable(outline.features))
        terms = math.comb(numbers + self.degree, self.degree)
        if self.degree > 1 and terms > MAX_DIRECT_TERMS:
            raise InputError(
                f"A polynomial of degree {self.degree} in {numbers:,} numeric features has "
                f"{terms:,} terms and the limit is {MAX_DIRECT_TERMS:,}; lower 'degree' or "
                "list fewer 'features'."
            )

    def _terms(self, data: TrainingSet) -> Terms:
        usable = self.usable(data.features)
        return make_terms(data, usable, clipped=data.n_classes > 0, degree=self.degree)


def _predictor(design: Design, weights: Floats) -> LinearPredictor:
    weights = weights * design.std
    weights[:, 0] += design.centre
    link = SOFTMAX if design.data.n_classes else IDENTITY
    return LinearPredictor(design.terms, weights[None], link, design.data.outputs)


class Pocket(Learner):
    """A perceptron that keeps the best weights it has seen. It gives a vote, not a probability."""

    regresses: ClassVar[bool] = False

    learner: Literal["pocket"] = "pocket"
    iterations: int = Field(1000, ge=1, le=1_000_000, description="Updates for each class.")

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        terms = make_terms(data, self.usable(data.features), clipped=True)
        design, rng = Design(data, terms, sample.counts), np.random.default_rng(sample.seed)
        rows, most = (
            design.rows,
            max(_POCKET_CELLS // (terms.dense + len(terms.indicators)), _POCKET_MIN_ROWS),
        )
        block = design.block(rng.choice(rows, min(len(rows), most), replace=False))
        columns = np.ascontiguousarray(block.dense.T)

        labels = range(data.n_classes) if data.n_classes > 2 else [1]
        weights, cut_short = np.zeros((len(labels), terms.width)), False
        for best, label in zip(weights, labels, strict=True):
            sign = np.where(block.y == label, 1.0, -1.0)
            if sign.min() == sign.max():
                best[0] = (
                    sign[0] * 1e6
                )  # This exceeds any distance, so the class always wins or loses.
                continue
            signed = sign * block.weight
            current, error, left = np.zeros(terms.width), math.inf, self.iterations
            while left and error:
                late = awake.now() > sample.deadline
                draws = rng.random(min(left, 10 if late else _UPDATES_A_ROUND))
                error = pocket_updates(columns, block.slots, signed, draws, current, best, error)
                left -= len(draws)
                if late:
                    cut_short |= left > 0
                    break
            # With unit weights, a class's score is the distance from its boundary.
            best /= math.sqrt(best[1:] @ best[1:]) or 1.0
        return Fit(LinearPredictor(terms, weights[None], VOTE, data.outputs), cut_short=cut_short)
