"""Turns least-squares scores for classes into probabilities."""

import math

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.dense.descent import minimise

KNEE = 0.03  # below this, a score's logarithm gives way to a straight line


def calibrate(deviations: Floats, shares: Floats, truth: Floats, weight: Floats) -> Floats:
    """Logits from held-out `deviations` from the classes' `shares`: a slope for the deviation, a
    slope for the score's softened logarithm, and each class's offset.

    The scores are roughly probabilities already, so the prior is that their logarithm is right.
    """
    terms = np.stack([deviations, np.arcsinh((shares + deviations) / KNEE)])
    start = np.concatenate([[0.0, 1.0], np.log(shares) - np.arcsinh(shares / KNEE)])
    stiffness = np.concatenate([[0.1, 1.0], np.full(len(shares), 3.0)])

    def objective(point: Floats) -> tuple[float, Floats]:
        logits = np.tensordot(point[:2], terms, 1) + point[2:]
        logits -= logits.max(axis=1, keepdims=True)
        logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
        slopes = (np.exp(logits) - truth) * weight[:, None]
        pull = stiffness * (point - start)
        loss = pull @ (point - start) / 2 - weight @ (logits * truth).sum(axis=1)
        gradient = pull + np.concatenate([np.tensordot(terms, slopes, 2), slopes.sum(axis=0)])
        return loss / len(weight), gradient / len(weight)

    return minimise(objective, start, 1e-7, math.inf)[0]
