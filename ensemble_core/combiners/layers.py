"""Combiners that are themselves learned models."""

import numpy as np

from ensemble_core.combiners.fitted import Gate, Stack, stack_inputs
from ensemble_core.combiners.gate import fit_gate
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.features.training_set import Feature, Outline, TrainingSet
from ensemble_core.learners.base import Learner, Sample
from ensemble_core.learners.fitting import fit_alone


def stack_outline(members: int, rows: int, n_classes: int) -> Outline:
    width = members * (n_classes if n_classes > 2 else 1)
    return Outline(rows, tuple(Feature(str(i), str(i)) for i in range(width)), n_classes)


def fit_stack(
    matrix: HeldOutMatrix, meta: Learner, members: tuple[int, ...], seed: int, deadline: float
) -> Stack:
    x = stack_inputs([matrix.predictions[member] for member in members])
    features = stack_outline(len(members), len(x), matrix.data.n_classes).features
    sample = Sample(np.ones(len(x)), seed if meta.seed is None else meta.seed, deadline=deadline)
    return Stack(members, fit_alone(meta, _second_layer(matrix, x, features), sample).predictor)


def fit_gated(matrix: HeldOutMatrix, seed: int, deadline: float) -> Gate:
    data = _second_layer(matrix, matrix.data.x[matrix.rows], matrix.data.features)
    shares = fit_gate(data, Sample(np.ones(data.rows), seed, deadline=deadline), matrix.predictions)
    return Gate(tuple(range(len(matrix.predictions))), shares)


def _second_layer(
    matrix: HeldOutMatrix, x: np.ndarray, features: tuple[Feature, ...]
) -> TrainingSet:
    weight, units = matrix.weight / matrix.weight.mean(), matrix.data.units[matrix.rows]
    return TrainingSet(x, matrix.y, weight, units, features, matrix.data.n_classes)
