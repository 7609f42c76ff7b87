"""Linear models by L-BFGS: logistic regression, and least squares with very many terms."""

import time
from collections.abc import Callable

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.learners.linear.design import Design
from ensemble_core.learners.linear.train_jit import loss_and_slopes, quasi_newton
from ensemble_core.learners.shared.summaries import class_shares

Objective = Callable[[Floats], tuple[float, Floats]]

_MEMORY = 12
_MAX_STEPS = 500
_MAX_WHITENED = 1000
# Keeps the chance of a class that the sample lacks at a fraction of one row, rather than 0.
_CONSTANT_PENALTY = 0.01


def minimise(
    objective: Objective, point: Floats, tolerance: float, deadline: float
) -> tuple[Floats, bool]:
    """Descend until a step promises less than `tolerance`. Also says if the deadline came first.

    SciPy's L-BFGS takes longer to set up than a small fit may take in all.
    """
    moves, changes = np.empty((2, _MEMORY, len(point)))
    loss, gradient = objective(point)
    known = 0
    for _ in range(_MAX_STEPS):
        step = gradient.copy()
        quasi_newton(moves, changes, known, step)
        promise = step @ gradient
        while promise > tolerance:
            new_loss, new_gradient = objective(point - step)
            if new_loss <= loss - 1e-4 * promise:
                break
            step, promise = step / 4, promise / 4
        else:
            break
        change = new_gradient - gradient
        if step @ change < 0:
            moves[known % _MEMORY], changes[known % _MEMORY] = -step, change
            known += 1
        point, loss, gradient = point - step, new_loss, new_gradient
        if time.time() > deadline:
            return point, True
    return point, False


def descend(design: Design, alpha: float, deadline: float) -> tuple[Floats, bool]:
    """Weights (scores by terms) that minimise the summed loss plus `alpha / 2` of their squares."""
    classes, dense = design.data.n_classes, design.terms.dense
    scores = classes if classes > 2 else 1
    labels = design.data.y[design.rows]
    if classes and labels.min() == labels.max():  # nothing to tell apart, so no slopes
        logits = np.log(class_shares(labels, np.ones(len(labels)), classes))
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

    # With many classes, chance moves the loss so much that its last digits mean nothing.
    tolerance = len(design.rows) * (min(1e-8 * scores**2, 3e-5) if classes else 1e-17)
    point, cut_short = minimise(objective, np.zeros(len(penalty) * scores), tolerance, deadline)
    return np.ascontiguousarray(weights_at(point).T), cut_short


def _preconditioner(design: Design, penalty: Floats) -> tuple[Floats | None, Floats]:
    """A matrix that decorrelates the dense terms, if affordable, and a scale for every term."""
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
