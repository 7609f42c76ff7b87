"""Compiled loops that train linear models. `slots` holds -1 where an indicator is off."""

import math

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.shared.links_jit import exponentiate

_SUMS = {"reassoc", "contract"}
_RUN = 256  # A perceptron scores this many rows at a time.


@compiled(error_model="numpy")
def loss_and_slopes(
    scores: Floats,
    slots: Indices,
    y: Floats,
    weight: Floats,
    classes: int,
    weights: Floats,
    gradient: Floats,
) -> float:
    """Return the summed loss. `scores` holds the dense terms' part and is overwritten with the
    loss's derivatives. The indicator slots' gradient is added to `gradient` (terms by scores)."""
    width, loss = scores.shape[1], 0.0
    for i in range(len(scores)):
        for j in range(slots.shape[1]):
            if slots[i, j] >= 0:
                for k in range(width):
                    scores[i, k] += weights[slots[i, j], k]
        if classes == 0:
            error = scores[i, 0] - y[i]
            loss += 0.5 * weight[i] * error * error
            scores[i, 0] = weight[i] * error
        else:
            unscored = classes - width  # Of two classes, the first always scores 0.
            label = int(y[i]) - unscored
            top = 0.0 if unscored else scores[i, 0]
            for k in range(width):
                top = max(top, scores[i, k])
            own = scores[i, label] if label >= 0 else 0.0
            if unscored:
                other = math.exp(-abs(scores[i, 0]))
                scores[i, 0], total = 1.0 if top else other, 1.0 + other
            else:
                total = exponentiate(scores[i], top)
            loss += weight[i] * (math.log(total) + top - own)
            for k in range(width):
                scores[i, k] = weight[i] * (scores[i, k] / total - (k == label))
        for j in range(slots.shape[1]):
            if slots[i, j] >= 0:
                for k in range(width):
                    gradient[slots[i, j], k] += scores[i, k]
    return loss


@compiled(fastmath=_SUMS)
def _weigh_mistakes(
    columns: Floats, slots: Indices, signed: Floats, current: Floats, start: int, out: Floats
) -> float:
    """For `_RUN` rows from `start`, write each misclassified row's weight. Return their sum."""
    scores, total = out[start : start + _RUN], 0.0
    scores.fill(0.0)
    for j in range(len(columns)):
        slope, values = current[j], columns[j, start:]
        for i in range(len(scores)):
            scores[i] += slope * values[i]
    for j in range(slots.shape[1]):
        for i in range(len(scores)):
            if slots[start + i, j] >= 0:
                scores[i] += current[slots[start + i, j]]
    own = signed[start:]
    for i in range(len(scores)):
        scores[i] = abs(own[i]) * (scores[i] * own[i] <= 0)
        total += scores[i]
    return total


@compiled(fastmath=_SUMS)
def pocket_updates(
    columns: Floats,
    slots: Indices,
    signed: Floats,
    draws: Floats,
    current: Floats,
    best: Floats,
    least: float,
) -> float:
    """Make one perceptron update for each draw, on a misclassified row picked by its weight.

    `columns` is dense terms by rows, in random order. `signed` is each row's weight, with the sign
    of its class. The best weights so far are kept in `best`, and their error is returned.
    """
    runs = -(-len(signed) // _RUN)
    mistakes, sums, run = np.empty(len(signed)), np.empty(runs), 0
    for update in range(len(draws) + 1):
        # Scoring stops once these weights cannot be the best, and goes on from there next time.
        first, scored, error = run, 0, 0.0
        while scored < runs and error < least:
            sums[run] = _weigh_mistakes(columns, slots, signed, current, run * _RUN, mistakes)
            error += sums[run]
            run, scored = (run + 1) % runs, scored + 1
        if error < least:
            least = error
            for j in range(len(best)):
                best[j] = current[j]
        if error == 0 or update == len(draws):
            break
        left = draws[update] * error
        while scored > 1 and left >= sums[first]:
            left -= sums[first]
            first, scored = (first + 1) % runs, scored - 1
        row = first * _RUN
        while left >= mistakes[row] and row < min((first + 1) * _RUN, len(signed)) - 1:
            left -= mistakes[row]
            row += 1
        sign = math.copysign(1.0, signed[row])
        for j in range(len(columns)):
            current[j] += sign * columns[j, row]
        for j in range(slots.shape[1]):
            if slots[row, j] >= 0:
                current[slots[row, j]] += sign
    return least
