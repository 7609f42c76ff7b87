"""Solvers for linear models: QR for least squares, cross products for ridge, and L-BFGS."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.learners.linear.design import Block, Design
from ensemble_core.learners.linear.train_jit import loss_and_slopes
from ensemble_core.learners.shared.lbfgs import minimise
from ensemble_core.learners.shared.summaries import class_frequencies

_NEGLIGIBLE = 1e-11  # A singular value below this share of the largest counts as 0.
_PENALTIES = np.logspace(-8, 3, 45)  # These are multiplied by the rows' total weight.
_MAX_WHITENED = 1000
# This gives a class that the sample lacks a small probability instead of 0.
_CONSTANT_PENALTY = 0.01


@dataclass(frozen=True)
class Solution:
    weight: float  # This is the rows' total weight.
    means: Floats  # The terms' means come before the targets'.
    slopes: Floats  # The shape is (centred terms, targets).
    # This returns the axes that whiten the penalised cross products. It is costly, so it is lazy.
    find_axes: Callable[[], Floats]
    cut_short: bool

    @property
    def weights(self) -> Floats:
        """Return the weights, as targets by terms. The intercept is not penalised."""
        width, weights = len(self.slopes), self.slopes.T.copy()
        weights[:, 0] = self.means[width:] - weights[:, 1:] @ self.means[1:width]
        return weights

    def leverage(self, matrix: Floats, weight: Floats) -> Floats:
        along = (matrix - self.means[: len(self.slopes)]) @ self._axes
        return weight * (1 / self.weight + (along**2).sum(axis=1))

    @cached_property
    def _axes(self) -> Floats:
        return self.find_axes()


def solve_exactly(design: Design, deadline: float) -> Solution:
    """Solve least squares by QR, which keeps ill-conditioned fits exact. Terms are scaled to one
    length first, so neither the rank nor the minimum-norm solution depends on their units."""
    width, dense, rows = design.terms.width, design.terms.dense, 0
    factor = np.empty((0, width + 1))
    for block, matrix in design.matrices():
        stacked = np.concatenate([factor, _weighted(design, block, matrix)])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        rows += len(matrix)
        if awake.now() > deadline:
            break
    # The first term is the constant, so the first row holds the means and the rest is centred.
    centred, target = factor[1:, :width], factor[1:, width:]
    length = np.sqrt((centred**2).sum(axis=0))
    length[length <= _NEGLIGIBLE * np.abs(factor[0, :width])] = np.inf
    # With uncentred lengths, the levels' weights average 0, so an unseen level gets the mean.
    length[dense:] = np.hypot(length[dense:], factor[0, dense:width])
    scaled = centred / length
    return Solution(
        weight=factor[0, 0] ** 2,
        means=factor[0] / factor[0, 0],
        slopes=np.linalg.lstsq(scaled, target, _NEGLIGIBLE)[0] / length[:, None],
        find_axes=lambda: np.linalg.pinv(scaled, _NEGLIGIBLE) / length[:, None],
        cut_short=rows < len(design.rows),
    )


class CrossProducts:
    """This solves ridge by the normal equations, much faster than QR. Classes are 0/1 targets."""

    def __init__(self, design: Design, deadline: float) -> None:
        width = design.terms.width
        # Few rows come as one block, and their products with each other are cheaper to factor.
        is_short = len(design.rows) < width / 2
        self._rows, cross = 0, np.zeros(())
        for block, matrix in design.matrices():
            weighted = _weighted(design, block, matrix)
            cross = cross + weighted[:, : 1 if is_short else None].T @ weighted
            self._rows += len(matrix)
            if awake.now() > deadline:
                break
        self._cut_short = self._rows < len(design.rows)
        self._weight, self._means = cross[0, 0], cross[0] / cross[0, 0]
        self._short: Floats | None = None
        self._found: tuple[Floats, Floats] | None = None
        if is_short:
            centred = weighted - weighted[:, :1] * self._means
            self._short, targets = centred[:, :width], centred[:, width:]
            self._gram, self._moments = self._short @ self._short.T, self._short.T @ targets
            self._target_squares = float((targets**2).sum())
        else:
            cross -= np.outer(self._weight * self._means, self._means)
            self._gram, self._moments = cross[:width, :width], cross[:width, width:]
            self._target_squares = max(float(cross[width:, width:].trace()), 0.0)

    def solve(self, alpha: float | None) -> Solution:
        """Solve with the penalty `alpha`, or with the best penalty if it is None."""
        penalty = alpha or self.best_penalty()[0]

        def find_axes() -> Floats:
            eigenvalues, axes = self._spectrum
            return axes / np.sqrt(eigenvalues + penalty)

        # One penalty needs no spectrum, unless it is too slight to make the matrix invertible.
        if alpha and alpha > _PENALTIES[0] * self._weight and self._short is None:
            slopes = np.linalg.solve(self._gram + alpha * np.eye(len(self._gram)), self._moments)
        else:
            axes = find_axes()
            slopes = axes @ (axes.T @ self._moments)
        return Solution(self._weight, self._means, slopes, find_axes, self._cut_short)

    def best_penalty(self) -> tuple[float, float]:
        """Return the best penalty by generalised cross-validation, and its residual variance."""
        eigenvalues, axes = self._spectrum
        alphas = _PENALTIES * self._weight
        inverse = 1 / (eigenvalues + alphas[:, None])
        kept = eigenvalues * inverse
        explained = ((2 - kept) * inverse) @ ((axes.T @ self._moments) ** 2).sum(axis=1)
        residual = np.maximum(self._target_squares - explained, 1e-14 * self._target_squares)
        # Counting each degree of freedom 1.4 times keeps this criterion from overfitting.
        free = 1 - (1 + 1.4 * kept.sum(axis=1)) / self._rows
        errors = np.where(free > 0, residual / np.maximum(free, 1e-9) ** 2, np.inf)
        best = len(alphas) - 1 - int(errors[::-1].argmin())
        variance = min(errors[best], self._target_squares) / self._weight / self._moments.shape[1]
        return float(alphas[best]), float(variance)

    @property
    def _spectrum(self) -> tuple[Floats, Floats]:
        # Before Python 3.12, `cached_property` would lock across all instances.
        if self._found is None:
            self._found = self._find_spectrum()
        return self._found

    def _find_spectrum(self) -> tuple[Floats, Floats]:
        """Return the sum of squares along each principal axis, and the axes as columns."""
        eigenvalues, axes = np.linalg.eigh(self._gram)
        real = eigenvalues > 1e-13 * max(self._weight, eigenvalues.max())
        eigenvalues, axes = eigenvalues[real], axes[:, real]
        return eigenvalues, axes if self._short is None else self._short.T @ (
            axes / np.sqrt(eigenvalues)
        )


def _weighted(design: Design, block: Block, matrix: Floats) -> Floats:
    both = np.concatenate([matrix, design.targets(block)], axis=1)
    both *= np.sqrt(block.weight)[:, None]
    return both


def solve_by_lbfgs(design: Design, alpha: float, deadline: float) -> tuple[Floats, bool]:
    """Return weights (scores by terms) that minimise the summed loss plus an L2 penalty."""
    classes, dense = design.data.n_classes, design.terms.dense
    scores = classes if classes > 2 else 1
    labels = design.data.y[design.rows]
    if classes and labels.min() == labels.max():  # One class needs only an intercept.
        logits = np.log(class_frequencies(labels, np.ones(len(labels)), classes))
        constant = np.zeros((scores, design.terms.width))
        constant[:, 0] = (logits - logits[0])[-scores:]
        return constant, False
    penalty = np.full((design.terms.width, 1), alpha)
    penalty[0] = _CONSTANT_PENALTY if classes else 0
    whiten, stretch = _preconditioner(design, penalty[:, 0])

    def weights_at(point: Floats) -> Floats:
        weights = point.reshape(-1, scores) * stretch
        if whiten is not None:
            weights[:dense] = whiten.T @ point.reshape(-1, scores)[:dense] * stretch[:dense]
        return weights

    def objective(point: Floats) -> tuple[float, Floats]:
        weights = weights_at(point)
        gradient = penalty * weights
        loss = 0.5 * float(np.vdot(gradient, weights))
        for block in design:
            slopes = block.dense @ weights[:dense]
            loss += loss_and_slopes(
                slopes, block.slots, block.y, block.weight, classes, weights, gradient
            )
            gradient[:dense] += block.dense.T @ slopes
        gradient *= stretch
        if whiten is not None:
            gradient[:dense] = whiten @ gradient[:dense]
        return loss, gradient.ravel()

    # With many classes the loss is noisier, so its last digits are not worth the steps.
    tolerance = len(design.rows) * (min(1e-8 * scores**2, 3e-5) if classes else 1e-17)
    point, cut_short = minimise(objective, np.zeros(len(penalty) * scores), tolerance, deadline)
    return np.ascontiguousarray(weights_at(point).T), cut_short


def _preconditioner(design: Design, penalty: Floats) -> tuple[Floats | None, Floats]:
    """Return a whitening matrix for the dense terms, if it is cheap, and each term's scale."""
    dense, width = design.terms.dense, design.terms.width
    whitens = dense <= min(_MAX_WHITENED, len(design.rows))
    curvature = 1 / (design.data.n_classes + 2) if design.data.n_classes else 1.0
    diagonal, cross = penalty.copy(), np.zeros((dense, dense) if whitens else 0)
    for block in design:
        weight = curvature * block.weight
        diagonal[:dense] += weight @ block.dense**2
        if width > dense:
            each = np.repeat(weight, block.slots.shape[1])
            diagonal += np.bincount(block.slots.ravel() + 1, each, width + 1)[1:]
        if whitens:
            cross += (block.dense.T * weight) @ block.dense
    stretch = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))[:, None]
    if not whitens:
        return None, stretch
    cross *= stretch[:dense] * stretch[:dense].T
    np.fill_diagonal(cross, 1 + 1e-9)
    return np.linalg.inv(np.linalg.cholesky(cross)), stretch
