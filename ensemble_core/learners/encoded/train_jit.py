"""The compiled loop that solves many sparse ridge regressions at once."""

import numpy as np
from numpy import uint64

from ensemble_core.arrays import Indices
from ensemble_core.jit.cache import compiled
from ensemble_core.learners.encoded.ngrams_jit import Integers
from ensemble_core.learners.shared.embedding_jit import Singles


@compiled(error_model="numpy", fastmath={"contract"})
def descend(
    starts: Indices,
    found: Integers,
    values: Singles,
    order: Indices,
    targets: Singles,
    trust: Singles,
    variances: Singles,
    duals: Singles,
    weights: Singles,
) -> None:
    """Make one pass of dual coordinate descent over the rows in `order`.

    Each column of `targets` is a problem of its own, and they share the cost of reading the matrix.
    `trust` is a row's weight divided by the penalty, so a problem ignores a row with 0.
    `variances` loosen the penalty on each weight.
    """
    problems = uint64(targets.shape[1])
    step, length = np.empty(targets.shape[1], np.float32), np.empty(targets.shape[1], np.float32)
    for row in order:
        first, last = uint64(starts[row]), uint64(starts[row + 1])
        for k in range(problems):
            step[k], length[k] = targets[row, k], 0
        for i in range(first, last):
            term, value = uint64(found[i]), values[i]
            for k in range(problems):
                step[k] -= value * weights[term, k]
                length[k] += value * value * variances[term, k]
        for k in range(problems):
            step[k] = (trust[row, k] * step[k] - duals[row, k]) / (1 + trust[row, k] * length[k])
            duals[row, k] += step[k]
        for i in range(first, last):
            term, value = uint64(found[i]), values[i]
            for k in range(problems):
                weights[term, k] += value * step[k] * variances[term, k]
