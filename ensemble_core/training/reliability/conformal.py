"""Fitting intervals and sets to held-out errors."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.trees.learner import Forest
from ensemble_core.model.conformal import Intervals, Sets, widening
from ensemble_core.structure.columns import bands
from ensemble_core.threads import parallel_map
from ensemble_core.training.cases.views import ViewedData
from ensemble_core.training.run import HeldOut, Run
from ensemble_core.validation.sampling import at_most, fold_numbers

MOST_SCORES = 5000
FEWEST_TO_ADAPT = 100
# The first share of the typical error is added to each expected one. On a few backtests the forest
# may only learn each one's luck, and then a larger share evens out the widths.
FLOORS = np.array([0.1, 0.3, 1, 3, 10])
# Over the horizon, the variance of an error may grow by one of these multiples.
GROWTHS = np.geomspace(0.05, 50, 25)
# A rate's sampling error falls with the root of the exposure, but a model's own error does not.
POOLINGS = np.linspace(0, 0.5, 11)


def fit_intervals(run: Run, viewed: ViewedData, width: int, held: HeldOut) -> Intervals:
    """`width` counts the schema's features, which are all that an interval is given."""
    data, chosen = run.data, at_most(len(held.rows), MOST_SCORES)
    rows, predicted = held.rows[chosen], held.predictions[chosen]
    predicted = predicted.clip(run.goal.scale.least, run.goal.scale.most)
    errors = data.y[rows] - predicted[:, 0]
    fitted = Intervals(errors, None, 1.0, least=0.0 if data.y.min() >= 0 else -math.inf)
    x = np.hstack([data.x[rows, :width], predicted])
    if run.goal.exposure is not None and errors.any():
        exposures, feature = run.goal.exposure[rows], run.goal.scale.exposure
        pooling = _likeliest(np.abs(errors), predicted[:, 0], POOLINGS, lambda p: exposures**-p)
        fitted = replace(fitted, exposure=feature, pooling=pooling)
        errors, x[:, feature] = errors * exposures**pooling, exposures
    if viewed.clock is not None and viewed.distances is not None and errors.any():
        distances = viewed.distances[rows]
        growths = GROWTHS / distances.max()
        growth = _likeliest(
            np.abs(errors), predicted[:, 0], growths, lambda g: widening(g, distances)
        )
        fitted = replace(fitted, clock=viewed.clock, growth=growth)
        errors = errors / widening(growth, distances)
        x[:, viewed.clock.feature] = 0  # The latest errors say little about the next ones.
    clusters = run.splitter.clusters(rows)
    half = fold_numbers(clusters, None, 2, seed=0) if len(rows) else clusters
    if len(rows) < FEWEST_TO_ADAPT or not errors.any() or not half.any():
        return replace(fitted, scores=np.sort(np.abs(errors)))
    features = (*data.features[:width], Feature("prediction", ""))
    sizes = TrainingSet(x, np.abs(errors), np.ones(len(x)), data.units[rows], features, 0)
    forest = Forest(n_trees=8, min_leaf=max(15, len(x) // 150), max_features=0.5)
    halves = parallel_map(
        lambda h: forest.fit(sizes, Sample((half != h).astype(np.float64), h)).predictor,
        (0, 1),
        run.threads,
    )
    expected = np.where(half == 0, *(each.predict(x)[:, 0] for each in halves))
    is_dated = run.splitter.time is not None
    floors = sizes.y.mean() * (FLOORS if is_dated else FLOORS[:1])
    least = float(min(floors, key=lambda floor: _misfit(sizes.y, expected + floor)))
    errors = errors / (expected + least)
    below, above = _reach(errors, is_dated)
    return replace(
        fitted,
        scores=np.sort(np.maximum(-errors / below, errors / above)),
        doubt=halves[0].join(halves),
        least_doubt=least,
        reach=(below, above),
    )


def _likeliest(
    errors: Floats, predicted: Floats, choices: Floats, widths: Callable[[float], Floats]
) -> float:
    """Choose the widths that best fit the errors, once all predictions are on one scale."""
    band = bands(predicted, 1 + len(errors) // 300)
    sizes = np.bincount(band, errors) / np.maximum(np.bincount(band), 1)
    errors = errors / np.maximum(sizes[band], 1e-3 * errors.mean())
    return float(min(choices, key=lambda choice: _misfit(errors, widths(choice))))


def _misfit(errors: Floats, widths: Floats) -> float:
    """Return the negative log-likelihood of Laplace errors, with the widths at their best scale."""
    return float(np.log((errors / widths).mean()) + np.log(widths).mean())


def _reach(errors: Floats, is_dated: bool) -> tuple[float, float]:
    """Compare the two tails. A backtest has few periods, so its asymmetry is trusted less."""
    # Around an extreme quantile, nearly all errors lie on one side.
    tails = np.quantile(errors, [0.05, 0.95]) * [-1, 1]
    tails = np.maximum(tails, 0.05 * np.abs(errors).mean())
    below, above = (tails / tails.max()) ** (0.5 if is_dated else 1)
    return float(below), float(above)


def fit_sets(data: TrainingSet, held: HeldOut) -> Sets:
    y, predicted = data.y[held.rows], held.predictions
    scores = (1 - predicted[y == c, c] for c in range(data.n_classes))
    return Sets(tuple(np.sort(each[at_most(len(each), MOST_SCORES)]) for each in scores))
