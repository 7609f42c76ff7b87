"""Least squares, logistic regression, ridge and polynomials."""

import math
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ensemble_core.arrays import Floats
from ensemble_core.errors import InputError
from ensemble_core.features.training_set import Outline, TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.linear.descent import descend
from ensemble_core.learners.linear.design import MAX_DIRECT_TERMS, Design, make_terms
from ensemble_core.learners.linear.least_squares import CrossProducts, Solution, solve_exactly
from ensemble_core.learners.linear.predictor import Affine, Terms
from ensemble_core.learners.shared.links_jit import IDENTITY, SOFTMAX

_MILD_PENALTY = 1.0  # a standard normal prior on each weight


class _LinearInTerms(Learner):
    """Unpenalised for numbers, and logistic under a mild penalty for classes."""

    stable: ClassVar[bool] = True

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        design = Design(data, self._terms(data), sample.counts)
        if design.is_narrow and not data.n_classes:
            solution = self._solve(design, sample.deadline)
            weights, cut_short = solution.weights, solution.cut_short
        else:
            alpha = self._descent_penalty(design, sample.deadline)
            weights, cut_short = descend(design, alpha, sample.deadline)
        return Fit(_predictor(design, weights), cut_short=cut_short)

    def leave_one_out(self, data: TrainingSet) -> Floats | None:
        design = Design(data, self._terms(data), np.ones(data.rows))
        if data.n_classes or not design.is_narrow or data.rows < 2:
            return None
        solution = self._solve(design, math.inf)
        slack = np.empty((data.rows, 1))
        for block, matrix in design.matrices():
            slack[block.rows, 0] = 1 - solution.leverage(matrix, block.weight)
        y = data.y[:, None]
        residual = y - _predictor(design, solution.weights).predict(data.x)
        # The formula is 0 / 0 for a row that alone settles a weight, such as a level's only row.
        decisive = slack < 1e-6
        held_out = y - residual / np.where(decisive, 1, slack)
        for row in np.flatnonzero(decisive):
            others = Sample((np.arange(data.rows) != row).astype(np.float64), seed=0)
            held_out[row] = self.fit(data, others).predictor.predict(data.x[row : row + 1])[0]
        return held_out

    def _terms(self, data: TrainingSet) -> Terms:
        return make_terms(data, self.usable(data.features), fenced=data.n_classes > 0)

    def _solve(self, design: Design, deadline: float) -> Solution:
        return solve_exactly(design, deadline)

    def _descent_penalty(self, design: Design, deadline: float) -> float:
        return _MILD_PENALTY if design.data.n_classes else 0.0


class Linear(_LinearInTerms):
    """Exact least squares, or logistic regression for classes."""

    learner: Literal["linear"] = "linear"


class Ridge(_LinearInTerms):
    """A linear or logistic model whose weights are shrunk, and which tames wild values."""

    learner: Literal["ridge"] = "ridge"
    alpha: float | None = Field(
        None,
        gt=0,
        le=1e12,
        description="The penalty on standardised columns' weights. Default: chosen from the rows.",
    )

    def _terms(self, data: TrainingSet) -> Terms:
        return make_terms(data, self.usable(data.features), fenced=True)

    def _solve(self, design: Design, deadline: float) -> Solution:
        return CrossProducts(design, deadline).solve(self.alpha)

    def _descent_penalty(self, design: Design, deadline: float) -> float:
        if self.alpha or not design.is_narrow:
            return self.alpha or _MILD_PENALTY
        # As in discriminant analysis, logistic weights are about those of least squares on 0/1
        # targets over its residual variance, so its best penalty carries over.
        alpha, variance = CrossProducts(design, deadline).best_penalty()
        return max(alpha * variance, 0.01)


class Polynomial(_LinearInTerms):
    """Least squares (logistic for classes) on all products of the numbers up to a degree."""

    stable: ClassVar[bool] = False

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
        return make_terms(data, usable, fenced=data.n_classes > 0, degree=self.degree)


def _predictor(design: Design, weights: Floats) -> Affine:
    weights = weights * design.spread
    weights[:, 0] += design.centre
    link = SOFTMAX if design.data.n_classes else IDENTITY
    return Affine(design.terms, weights[None], link, design.data.outputs)
