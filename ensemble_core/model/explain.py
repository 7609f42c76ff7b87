"""Shapley values, which give each column its share of the step from the mean prediction to a row's.

A row is compared with typical rows. Three things let a large ensemble do with few comparisons:
each uses only a share of every member's copies; those are chosen that best stand for all; and the
result is centred, since exact values average 0 over the training rows. For a sum of one-column
terms, such as a linear model, centring makes any one comparison give the closed form.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import Feature, columns_of
from ensemble_core.model.cases import ServedEnsemble
from ensemble_core.model.scale import ScaledEnsemble
from ensemble_core.model.thinning import fewest_copies, size_of, thinned
from ensemble_core.model.trials import Trials, count_trials, make_trials
from ensemble_core.threads import blocks, parallel_map
from ensemble_core.validation.sampling import at_most

Explained: TypeAlias = ServedEnsemble | ScaledEnsemble

TYPICAL_ROWS, CENTRING_ROWS = 32, 128
SMALL_BYTES = 20_000
# A row takes about the first number of predictions if they are cheap, and else the second.
TRIALS_A_ROW, FEWER_TRIALS_A_ROW = 1300, 340
FEWEST_COMPARISONS = 6
PARTS = (10, 5)
# On average, the parts must come within this share of a standard deviation of the whole.
MOST_THINNING_ERROR = 0.1
# With more columns, choosing and centring would keep the first request waiting.
MOST_CENTRED_COLUMNS = 100
CELLS_AT_ONCE, MOST_TRIALS_AT_ONCE = 1_000_000, 8192


def typical_rows(
    x: Floats, predict: Callable[[Floats], Floats], count: int = TYPICAL_ROWS
) -> Floats:
    """Choose rows from low predictions to high, so that their mean is near the table's."""
    x = x[at_most(len(x), 512)]
    outputs = predict(x)
    order = np.lexsort((outputs[:, -1], outputs.argmax(1)))
    return x[order[midpoints(len(x), count)]]


def midpoints(rows: int, most: int) -> Indices:
    """Choose evenly spaced positions."""
    count = min(rows, most)
    return ((np.arange(count) + 0.5) * rows / count).astype(np.int64)


@dataclass(frozen=True)
class _Comparison:
    """It compares rows with one typical row, by one part of the ensemble."""

    typical: Floats
    part: Explained
    trials: Trials
    column_of: Indices  # It has an entry for each feature.
    at_once: int  # This many trials are predicted together.

    def contributions(self, x: Floats, shown: Indices) -> Floats:
        """`shown` lists the outputs to explain for each row. The result adds an axis of columns."""
        rows = blocks(len(x), max(1, self.at_once // len(self.trials.own)))
        return np.concatenate(
            [self.trials.contributions(self._predict(x[r], shown[r])) for r in rows]
        )

    def _predict(self, x: Floats, shown: Indices) -> Floats:
        predicted = np.empty((*shown.shape, len(self.trials.own)))
        for some in blocks(len(self.trials.own), self.at_once):
            own = self.trials.own[some].take(self.column_of, 1)
            mixed = np.where(own, x[:, None], self.typical).reshape(-1, x.shape[1])
            outputs = self.part.outputs(mixed).reshape(len(x), len(own), -1)
            predicted[..., some] = outputs[np.arange(len(x))[:, None], :, shown]
        return predicted


class Explainer:
    """It is made once for a model. A row's contributions are the same in any batch."""

    def __init__(
        self, ensemble: Explained, features: Sequence[Feature], typical: Floats, sample: Floats
    ) -> None:
        self.columns = list(columns_of(features))
        width, is_small = len(self.columns), size_of(ensemble) <= SMALL_BYTES
        is_centred = width <= MOST_CENTRED_COLUMNS
        if is_centred:
            background = typical_rows(sample, ensemble.outputs, CENTRING_ROWS)
        else:
            count = max(2, TRIALS_A_ROW // count_trials(width))
            background = typical = typical[midpoints(len(typical), count)]
        outputs = ensemble.outputs(background)
        self.base: Floats = outputs.mean(0)  # It has a value for each output.
        parts = [ensemble] if is_small else _parts(ensemble, background, outputs, len(typical))

        place = {column: position for position, column in enumerate(self.columns)}
        column_of = np.array([place[feature.column] for feature in features])
        at_once = min(MOST_TRIALS_AT_ONCE, CELLS_AT_ONCE // max(len(features), len(self.base)) + 1)
        rng = np.random.default_rng(0)
        self._comparisons = [
            _Comparison(row, parts[n % len(parts)], make_trials(width, rng), column_of, at_once)
            for n, row in enumerate(typical)
        ]
        self._centre = np.zeros((len(self.base), width))
        if is_centred:
            is_cheap = is_small or fewest_copies(ensemble) >= len(parts) == PARTS[0]
            trials = TRIALS_A_ROW if is_cheap else FEWER_TRIALS_A_ROW
            count = max(FEWEST_COMPARISONS, trials // count_trials(width))
            some = midpoints(len(background), TYPICAL_ROWS)
            likeliest = outputs[some].argmax(1)[:, None] * (len(self.base) > 2)
            self._comparisons = _standing_for_all(
                self._comparisons, count, background[some], likeliest
            )
            every = np.tile(np.arange(len(self.base)), (len(background), 1))
            self._centre = self._estimate(background, every).mean(0)

    def contributions(self, x: Floats, predicted: Floats, shown: Indices, threads: int) -> Floats:
        """Explain column `shown` of each row's prediction. The result is rows by columns."""
        steps = predicted[np.arange(len(x)), shown] - self.base[shown]
        result = np.empty((len(x), len(self.columns)))

        def explain(rows: slice) -> None:
            shares = self._estimate(x[rows], shown[rows, None])[:, 0] - self._centre[shown[rows]]
            result[rows] = _adding_up(shares, steps[rows])

        parallel_map(explain, blocks(len(x), min(len(x) // threads + 1, 256)), threads)
        return result

    def _estimate(self, x: Floats, shown: Indices) -> Floats:
        total = np.zeros((*shown.shape, len(self.columns)))
        for comparison in self._comparisons:
            total += comparison.contributions(x, shown)
        return total / len(self._comparisons)


def _parts(ensemble: Explained, x: Floats, outputs: Floats, most: int) -> list[Explained]:
    """Thin the ensemble as far as its combiner allows. A hard vote, for one, allows little."""
    for count in (count for count in PARTS if count <= most):
        parts = [thinned(ensemble, part, count) for part in range(count)]
        error = np.mean([part.outputs(x) for part in parts], axis=0) - outputs
        if np.mean(error**2) <= MOST_THINNING_ERROR**2 * outputs.var(0).mean():
            return parts
    return [ensemble]


def _standing_for_all(
    comparisons: list[_Comparison], count: int, x: Floats, shown: Indices
) -> list[_Comparison]:
    """Greedily choose the comparisons whose mean on `x` is nearest to the mean of all."""
    if count >= len(comparisons):
        return comparisons
    errors = np.array([each.contributions(x, shown)[:, 0] for each in comparisons])
    errors -= errors.mean(0)
    for output in np.unique(shown):  # Centring will remove what all rows share.
        rows = shown[:, 0] == output
        errors[:, rows] -= errors[:, rows].mean(1, keepdims=True)
    chosen: list[int] = []
    for _ in range(count):
        sizes = ((errors[chosen].sum(0) + errors) ** 2).sum((1, 2))
        sizes[chosen] = np.inf
        chosen.append(int(sizes.argmin()))
    return [comparisons[position] for position in chosen]


def _adding_up(shares: Floats, steps: Floats) -> Floats:
    """Give what the parts missed of each step to the columns, in proportion to their effect."""
    sizes = np.abs(shares)
    sizes[~sizes.any(1)] = 1
    result: Floats = shares + sizes / sizes.sum(1)[:, None] * (steps - shares.sum(1))[:, None]
    return result
