"""Least squares and ridge in closed form, for any penalty from one factorisation."""

import time
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.dense.design import Block, Design

_NEGLIGIBLE = 1e-11  # of the largest singular value
_PENALTIES = np.logspace(-8, 3, 45)  # for each unit of row weight


@dataclass(frozen=True)
class Spectrum:
    """The centred terms along their principal axes. Classes are fitted as 0/1 targets."""

    rows: int
    weight: float
    term_means: Floats
    target_means: Floats
    axes: Floats  # terms by axes
    energy: Floats  # the sum of squares along each axis
    moments: Floats  # axes by targets
    target_energy: float
    cut_short: bool

    def solve(self, alpha: float) -> Floats:
        """Weights, as targets by terms. The constant term is not penalised."""
        weights = self.axes @ (self.moments / (self.energy + alpha)[:, None])
        weights[0] = 0
        weights[0] = self.target_means - self.term_means @ weights
        return np.ascontiguousarray(weights.T)

    def leverage(self, matrix: Floats, weight: Floats, alpha: float) -> Floats:
        along = (matrix - self.term_means) @ self.axes
        return weight * (1 / self.weight + along**2 @ (1 / (self.energy + alpha)))

    def best_penalty(self) -> tuple[float, float]:
        """By generalised cross-validation, with the held-out variance that it expects a target."""
        alphas = _PENALTIES * self.weight
        inverse = 1 / (self.energy + alphas[:, None])
        kept = self.energy * inverse
        explained = ((2 - kept) * inverse) @ (self.moments**2).sum(axis=1)
        residual = np.maximum(self.target_energy - explained, 1e-14 * self.target_energy)
        # Charging 1.4 for each degree of freedom stops the rule's habit of interpolating.
        free = 1 - (1 + 1.4 * kept.sum(axis=1)) / self.rows
        errors = np.where(free > 0, residual / np.maximum(free, 1e-9) ** 2, np.inf)
        best = len(alphas) - 1 - int(errors[::-1].argmin())
        variance = min(errors[best], self.target_energy) / self.weight / len(self.target_means)
        return float(alphas[best]), float(variance)


def exact_spectrum(design: Design, deadline: float) -> Spectrum:
    """By QR, which keeps ill-conditioned fits exact. Terms are scaled to one length first, so
    neither the rank nor the minimum-norm solution depends on their units."""
    width, dense, rows = design.terms.width, design.terms.dense, 0
    factor = np.empty((0, width + 1))
    for block, matrix in design.matrices():
        stacked = np.concatenate([factor, _weighted(design, block, matrix)])
        factor = np.asarray(np.linalg.qr(stacked, mode="r"))
        rows += len(matrix)
        if time.time() > deadline:
            break
    # The first term is the constant, so the first row holds the means and the rest is centred.
    means, centred, target = factor[0] / factor[0, 0], factor[1:, :width], factor[1:, width:]
    length = np.sqrt((centred**2).sum(axis=0))
    length[length <= _NEGLIGIBLE * np.abs(factor[0, :width])] = np.inf
    # By their uncentred lengths, levels' weights average 0 over rows: an unseen one gets the mean.
    length[dense:] = np.hypot(length[dense:], factor[0, dense:width])
    left, values, right = np.linalg.svd(centred / length, full_matrices=False)
    rank = np.count_nonzero(values > _NEGLIGIBLE * values.max(initial=0))
    return Spectrum(
        rows=rows,
        weight=factor[0, 0] ** 2,
        term_means=means[:width],
        target_means=means[width:],
        axes=(right[:rank] / length).T,
        energy=values[:rank] ** 2,
        moments=values[:rank, None] * (left[:, :rank].T @ target),
        target_energy=float((target**2).sum()),
        cut_short=rows < len(design.rows),
    )


def quick_spectrum(design: Design, deadline: float) -> Spectrum:
    """By cross products, which is several times faster and exact enough under a penalty."""
    width, rows = design.terms.width, 0
    cross = np.zeros((width + design.data.outputs,) * 2)
    for block, matrix in design.matrices():
        weighted = _weighted(design, block, matrix)
        cross += weighted.T @ weighted
        rows += len(matrix)
        if time.time() > deadline:
            break
    weight, means = cross[0, 0], cross[0] / cross[0, 0]
    cross -= weight * np.outer(means, means)
    if rows < width / 2:  # one short block, whose own axes are cheaper to find
        centred = (matrix - means[:width]) * np.sqrt(block.weight)[:, None]
        _, values, right = np.linalg.svd(centred, full_matrices=False)
        energy, axes = values**2, right.T
    else:
        energy, axes = np.linalg.eigh(cross[:width, :width])
    real = energy > 1e-13 * max(weight, energy.max())
    return Spectrum(
        rows=rows,
        weight=weight,
        term_means=means[:width],
        target_means=means[width:],
        axes=axes[:, real],
        energy=energy[real],
        moments=axes[:, real].T @ cross[:width, width:],
        target_energy=max(float(cross[width:, width:].trace()), 0.0),
        cut_short=rows < len(design.rows),
    )


def _weighted(design: Design, block: Block, matrix: Floats) -> Floats:
    both = np.concatenate([matrix, design.targets(block)], axis=1)
    both *= np.sqrt(block.weight)[:, None]
    return both
