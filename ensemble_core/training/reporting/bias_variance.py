"""Splitting the error into bias, variance and noise, by trainings on resampled tables."""

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.learners.base import Sample
from ensemble_core.report import BiasVariance
from ensemble_core.scoring.metrics import as_outputs, squared_distance
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.sampling import Bootstrap, child_seeds

REPEATS = 12


def decompose(
    run: Run, result: MethodResult, truth: Floats | None, deadline: float
) -> list[BiasVariance] | None:
    """Return None if the time limit left room for fewer than two trainings."""
    data, rows = run.data, result.spare.test
    bootstrap = Bootstrap(data.units, result.spare.counts())
    repeats: list[dict[str, Floats]] = []
    longest = 0.0
    for seed in child_seeds(run.spec.seed + 1, REPEATS):
        if run.is_past(deadline - longest):
            break
        began = awake.now()
        predictions = result.repeat(Sample(bootstrap.draw(seed), seed, deadline=deadline))
        longest = max(longest, awake.now() - began)
        if not run.is_past(deadline):
            repeats.append(predictions)
            run.report_progress(0.85 + 0.1 * len(repeats) / REPEATS, "Measuring bias and variance")
    if len(repeats) < 2:
        return None

    def mean(by_row: Floats) -> float:
        return float(np.average(by_row, weights=data.weight[rows]))

    actual = as_outputs(data.y[rows], data.n_classes)
    aim = actual if truth is None else truth[rows]
    noise = None if truth is None else mean(squared_distance(actual, aim))
    parts = []
    for name in repeats[0]:
        each = np.array([predictions[name] for predictions in repeats])
        distance = mean(squared_distance(each, aim).mean(0))
        scatter = mean(squared_distance(each, each.mean(0)).sum(0)) / (len(each) - 1)
        variance = min(scatter, distance)
        parts.append(
            BiasVariance(
                name=name,
                bias2=distance - variance,
                variance=variance,
                noise=noise,
                error=distance + (noise or 0),
            )
        )
    return parts
