"""Compiled loops that train a neural network. `Trainer` describes the arrays."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.activation_jit import activate
from ensemble_core.learners.shared.embedding_jit import Singles, embed
from ensemble_core.learners.shared.embedding_train_jit import adam, build_table, table_gradient

# These are the losses.
SQUARED = 0  # A row of `targets` holds the value.
LOG = 1  # It holds the class number.
MIXTURE_SQUARED = 2  # It holds each member's error.
MIXTURE_LOG = 3  # It holds each member's probability of the true class.


@compiled(error_model="numpy")
def loss_slopes(
    scores: Singles, rows: Indices, targets: Singles, weight: Singles, loss: int, slopes: Singles
) -> None:
    """Write the derivative of the mean loss with respect to each score."""
    width = scores.shape[1]
    for i in range(len(rows)):
        row = rows[i]
        share = weight[row] / len(rows)
        if loss == SQUARED:
            slopes[i, 0] = share * (scores[i, 0] - targets[row, 0])
            continue
        top, total, mixed = scores[i, 0], 0.0, 0.0
        for k in range(width):
            top = max(top, scores[i, k])
        for k in range(width):
            slopes[i, k] = math.exp(max(scores[i, k] - top, np.float32(-25)))
            total += slopes[i, k]
        if loss == LOG:
            for k in range(width):
                slopes[i, k] = share * (slopes[i, k] / total - (k == targets[row, 0]))
            continue
        for k in range(width):
            mixed += slopes[i, k] / total * targets[row, k]
        outer = mixed if loss == MIXTURE_SQUARED else -1 / mixed
        for k in range(width):
            slopes[i, k] *= share * outer * (targets[row, k] - mixed) / total


@compiled
def _matrix(flat: Singles, start: int, rows: int, columns: int) -> Singles:
    return flat[start : start + rows * columns].reshape(rows, columns)


@compiled(error_model="numpy", fastmath={"contract"})
def _rectify(values: Singles, bias: Singles, keep: Singles, gains: Singles) -> None:
    width = len(bias)
    for i in range(len(values)):
        kept = keep[i * width : (i + 1) * width]
        for k in range(width):
            value, slope = activate(values[i, k] + bias[k])
            values[i, k], gains[i, k] = kept[k] * value, kept[k] * slope


@compiled(error_model="numpy")
def backpropagate(
    layout: Indices,
    ordered: Mask,
    base: Singles,
    places: Singles,
    targets: Singles,
    weight: Singles,
    loss: int,
    sizes: Indices,
    starts: Indices,
    state: Singles,
    rows: Indices,
    keep: Singles,
    work: Singles,
) -> None:
    """Write the gradient on `rows` to `state[1]`. `keep` holds the dropout multipliers."""
    parameters, gradient, count, last = state[0], state[1], len(rows), len(sizes) - 1
    values, gains, slopes, table = work[0], work[1], work[2], work[3]
    own = np.empty((count, len(ordered)), np.float32)
    for i in range(count):
        for j in range(len(ordered)):
            own[i, j] = places[rows[i], j]
    at = 0
    build_table(layout, ordered, base, parameters, table)
    embed(own, layout, table, _matrix(values, at, count, sizes[0]))

    for layer in range(last):
        depth, width = sizes[layer], sizes[layer + 1]
        weights = _matrix(parameters, starts[layer], depth + 1, width)
        inputs = _matrix(values, at, count, depth)
        at += count * depth
        out = _matrix(values, at, count, width)
        np.dot(inputs, weights[:depth], out)
        if layer < last - 1:
            _rectify(out, weights[depth], keep[at:], _matrix(gains, at, count, width))
        else:
            for i in range(count):
                for k in range(width):
                    out[i, k] += weights[depth, k]
            loss_slopes(out, rows, targets, weight, loss, _matrix(slopes, at, count, width))

    for layer in range(last - 1, -1, -1):
        depth, width = sizes[layer], sizes[layer + 1]
        weights = _matrix(parameters, starts[layer], depth + 1, width)
        changes = _matrix(gradient, starts[layer], depth + 1, width)
        above = _matrix(slopes, at, count, width)
        at -= count * depth
        below, gain = _matrix(slopes, at, count, depth), _matrix(gains, at, count, depth)
        np.dot(_matrix(values, at, count, depth).T, above, changes[:depth])
        np.dot(above, weights[:depth].T, below)
        bias = changes[depth]
        for k in range(width):
            bias[k] = 0
        for i in range(count):
            for k in range(width):
                bias[k] += above[i, k]
            if layer:
                for k in range(depth):
                    below[i, k] *= gain[i, k]
    table_gradient(layout, ordered, parameters, table, own, below, gradient)


@compiled(error_model="numpy")
def train_steps(
    layout: Indices,
    ordered: Mask,
    base: Singles,
    places: Singles,
    targets: Singles,
    weight: Singles,
    loss: int,
    sizes: Indices,
    starts: Indices,
    state: Singles,
    work: Singles,
    keep: Singles,
    keep_from: Indices,
    batches: Indices,
    first_step: int,
    rates: Floats,
    decay: float,
) -> None:
    """Take an AdamW step for each batch, at its own rate. The features' scales do not decay."""
    for i in range(len(batches)):
        backpropagate(
            layout, ordered, base, places, targets, weight, loss, sizes, starts, state,
            batches[i], keep[keep_from[i] :], work,
        )  # fmt: skip
        for start, stop, pull in (0, len(ordered), 0.0), (len(ordered), starts[-1], decay):
            adam(state, start, stop, first_step + i, rates[i], pull, 0.95)
