"""Fits an additive model's weights, and the prior variance of each group of terms.

Newton steps on the weights alternate with MacKay's updates, which raise the marginal likelihood.
A feature that does not help shrinks to nothing, and a curve without evidence becomes a line.
"""

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.learners.additive.basis import KINDS, Basis

_ROUNDS, _SETTLING_ROUNDS = 12, 2  # The last rounds leave the variances alone.
_FIRST_VARIANCE, _LEAST_NOISE, _LEAST_CURVATURE = 0.1, 1e-4, 1e-3
_INTERCEPT_PENALTY = 0.01
# A step in log-odds is limited, since a full Newton step can diverge on a rare class.
_LONGEST_STEP = 3.0
_POOLING = 0.05  # The usual variance of a kind counts as this many degrees of freedom.


def solve(
    basis: Basis, design: Floats, targets: Floats, weight: Floats, logistic: bool, deadline: float
) -> tuple[Floats, bool]:
    """Return the weights, as terms by scores, and whether the deadline passed.

    `targets` are standardised values, or 0 and 1 for each class. Of two classes, give the second.
    """
    weights = np.zeros((design.shape[1], targets.shape[1]))
    variances, noise = np.full(len(basis.kinds), _FIRST_VARIANCE), 1.0
    products = None if logistic else _products(design, weight)
    for done in range(_ROUNDS):
        penalty = np.append(1 / variances[basis.groups], _INTERCEPT_PENALTY)
        freedom = np.zeros(len(penalty))
        for k, own in enumerate(weights.T):
            if products is None:
                fitted = _probabilities(design @ weights)[:, k]
                curvature = np.maximum(fitted * (1 - fitted), _LEAST_CURVATURE)
                hessian = _products(design, weight * curvature)
            else:
                fitted, hessian = design @ own, products / noise
            covariance = np.linalg.inv(hessian + np.diag(penalty))
            slopes = (weight * (targets[:, k] - fitted)) @ design / noise - penalty * own
            step = covariance @ slopes
            own += step / (max(np.abs(design @ step).max() / _LONGEST_STEP, 1) if logistic else 1)
            freedom += 1 - penalty * covariance.diagonal()
            if awake.now() > deadline:
                return weights, True
        if not logistic:
            squares = float(weight @ (targets - design @ weights)[:, 0] ** 2)
            noise = max(squares / max(float(weight.sum() - freedom.sum()), 1), _LEAST_NOISE)
        if 0 < done < _ROUNDS - _SETTLING_ROUNDS and len(variances):
            variances = _updated(variances, basis, weights[:-1], freedom[:-1])
    return weights, False


def _products(design: Floats, weight: Floats) -> Floats:
    scaled = design * np.sqrt(weight)[:, None]
    return scaled.T @ scaled


def _probabilities(scores: Floats) -> Floats:
    from scipy.special import expit, softmax

    return np.asarray(expit(scores) if scores.shape[1] == 1 else softmax(scores, axis=1))


def _updated(variances: Floats, basis: Basis, weights: Floats, freedom: Floats) -> Floats:
    counts = np.bincount(basis.kinds, minlength=len(KINDS))
    logs = np.bincount(basis.kinds, np.log(variances), len(KINDS))
    usual = np.exp(logs / np.maximum(counts, 1))[basis.kinds]
    squares = np.bincount(basis.groups, (weights**2).sum(axis=1))
    used = np.maximum(np.bincount(basis.groups, freedom), 0)
    return np.asarray((squares + _POOLING * usual + 1e-6) / (used + _POOLING))
