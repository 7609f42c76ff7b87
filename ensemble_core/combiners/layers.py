"""Combiners that are themselves learned models."""

from dataclasses import replace

import numpy as np

from ensemble_core.combiners.blends import convex
from ensemble_core.combiners.fitted import Gate, Stack, stack_inputs
from ensemble_core.combiners.gate import fit_gate
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.features.training_set import Feature, Outline, TrainingSet
from ensemble_core.learners.base import Learner, Sample
from ensemble_core.learners.fitting import fit_alone
from ensemble_core.scoring.losses import SQUARED_ERROR, Deviance


def stack_outline(members: int, first: Outline) -> Outline:
    """A second layer that never falls as a member rises keeps the members' `monotone`."""
    names = map(str, range(members * (first.n_classes if first.n_classes > 2 else 1)))
    monotone = int(first.is_monotone)
    return replace(first, features=tuple(Feature(name, name, monotone=monotone) for name in names))


def fit_stack(
    matrix: HeldOutMatrix, meta: Learner, members: tuple[int, ...], seed: int, deadline: float
) -> Stack:
    least = matrix.data.loss.least if isinstance(matrix.data.loss, Deviance) else None
    x = stack_inputs([matrix.predictions[member] for member in members], least)
    features = stack_outline(len(members), matrix.data.outline).features
    sample = Sample(np.ones(len(x)), seed if meta.seed is None else meta.seed, deadline=deadline)
    fit = fit_alone(meta, _second_layer(matrix, x, features), sample)
    return Stack(members, fit.predictor, least)


def fit_gated(matrix: HeldOutMatrix, seed: int, deadline: float) -> Gate:
    data = _second_layer(matrix, matrix.data.x[matrix.rows], matrix.data.features)
    if data.loss != SQUARED_ERROR:
        pilot = convex(matrix) @ matrix.predictions[:, :, 0]
        y, factors = data.loss.as_squared(data.y, pilot, data.weight)
        data = replace(data, y=y, weight=data.weight * factors / factors.mean())
    shares = fit_gate(data, Sample(np.ones(data.rows), seed, deadline=deadline), matrix.predictions)
    return Gate(tuple(range(len(matrix.predictions))), shares)


def _second_layer(
    matrix: HeldOutMatrix, x: np.ndarray, features: tuple[Feature, ...]
) -> TrainingSet:
    weight, units = matrix.weight / matrix.weight.mean(), matrix.data.units[matrix.rows]
    return replace(matrix.data, x=x, y=matrix.y, weight=weight, units=units, features=features)
