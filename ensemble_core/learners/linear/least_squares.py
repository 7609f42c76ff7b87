"""Least squares and ridge in closed form."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.learners.linear.design import Block, Design

_NEGLIGIBLE = 1e-11  # of the largest singular value
_PENALTIES = np.logspace(-8, 3, 45)  # for each unit of row weight


@dataclass(frozen=True)
class Solution:
    weight: float  # of all rows
    means: Floats  # of the terms, then of the targets
    slopes: Floats  # centred terms by targets
    # Terms by axes, along which the penalised cross products are the identity. Costly, so lazy.
    find_axes: Callable[[], Floats]
    cut_short: bool

    @property
    def weights(self) -> Floats:
        """Targets by terms. The constant term is not penalised."""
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
    centred, target = factor[1:, :width], factor[1:, width:]
    length = np.sqrt((centred**2).sum(axis=0))
    length[length <= _NEGLIGIBLE * np.abs(factor[0, :width])] = np.inf
    # By their uncentred lengths, levels' weights average 0 over rows: an unseen one gets the mean.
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
    """Several times faster than QR, and exact enough under a penalty. Classes are 0/1 targets."""

    def __init__(self, design: Design, deadline: float) -> None:
        width = design.terms.width
        # Few rows come as one block, and their products with each other are cheaper to factor.
        is_short = len(design.rows) < width / 2
        self._rows, cross = 0, np.zeros(())
        for block, matrix in design.matrices():
            weighted = _weighted(design, block, matrix)
            cross = cross + weighted[:, : 1 if is_short else None].T @ weighted
            self._rows += len(matrix)
            if time.time() > deadline:
                break
        self._cut_short = self._rows < len(design.rows)
        self._weight, self._means = cross[0, 0], cross[0] / cross[0, 0]
        self._short: Floats | None = None
        self._found: tuple[Floats, Floats] | None = None
        if is_short:
            centred = weighted - weighted[:, :1] * self._means
            self._short, targets = centred[:, :width], centred[:, width:]
            self._gram, self._moments = self._short @ self._short.T, self._short.T @ targets
            self._target_energy = float((targets**2).sum())
        else:
            cross -= np.outer(self._weight * self._means, self._means)
            self._gram, self._moments = cross[:width, :width], cross[:width, width:]
            self._target_energy = max(float(cross[width:, width:].trace()), 0.0)

    def solve(self, alpha: float | None) -> Solution:
        """With the best penalty, if none is given."""
        penalty = alpha or self.best_penalty()[0]

        def find_axes() -> Floats:
            energy, axes = self._spectrum
            return axes / np.sqrt(energy + penalty)

        # One penalty needs no spectrum, unless it is too slight to make the matrix invertible.
        if alpha and alpha > _PENALTIES[0] * self._weight and self._short is None:
            slopes = np.linalg.solve(self._gram + alpha * np.eye(len(self._gram)), self._moments)
        else:
            axes = find_axes()
            slopes = axes @ (axes.T @ self._moments)
        return Solution(self._weight, self._means, slopes, find_axes, self._cut_short)

    def best_penalty(self) -> tuple[float, float]:
        """By generalised cross-validation, with the held-out variance that it expects a target."""
        energy, axes = self._spectrum
        alphas = _PENALTIES * self._weight
        inverse = 1 / (energy + alphas[:, None])
        kept = energy * inverse
        explained = ((2 - kept) * inverse) @ ((axes.T @ self._moments) ** 2).sum(axis=1)
        residual = np.maximum(self._target_energy - explained, 1e-14 * self._target_energy)
        # Charging 1.4 for each degree of freedom stops the rule's habit of interpolating.
        free = 1 - (1 + 1.4 * kept.sum(axis=1)) / self._rows
        errors = np.where(free > 0, residual / np.maximum(free, 1e-9) ** 2, np.inf)
        best = len(alphas) - 1 - int(errors[::-1].argmin())
        variance = min(errors[best], self._target_energy) / self._weight / self._moments.shape[1]
        return float(alphas[best]), float(variance)

    @property
    def _spectrum(self) -> tuple[Floats, Floats]:
        if self._found is None:  # before Python 3.12, cached_property would make folds take turns
            self._found = self._find_spectrum()
        return self._found

    def _find_spectrum(self) -> tuple[Floats, Floats]:
        """The sum of squares along each principal axis, and the axes as columns."""
        energy, axes = np.linalg.eigh(self._gram)
        real = energy > 1e-13 * max(self._weight, energy.max())
        energy, axes = energy[real], axes[:, real]
        return energy, axes if self._short is None else self._short.T @ (axes / np.sqrt(energy))


def _weighted(design: Design, block: Block, matrix: Floats) -> Floats:
    both = np.concatenate([matrix, design.targets(block)], axis=1)
    both *= np.sqrt(block.weight)[:, None]
    return both
