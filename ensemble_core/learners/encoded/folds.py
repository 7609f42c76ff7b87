"""The folds within one sample, which keep each row's own target out of its encodings."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.shared.summaries import mean_and_std
from ensemble_core.validation.sampling import fold_numbers


@dataclass(frozen=True)
class InnerFolds:
    """Each array has a row for every row of the training set, with zeros outside the sample."""

    weight: Floats
    targets: Floats  # They are centred, and at most about 1 in size.
    fold: Indices

    @classmethod
    def of(cls, data: TrainingSet, sample: Sample, folds: int, most_targets: int) -> Self:
        """Classes give a target each, for as many as are allowed, and two classes give one."""
        rows, weight = np.flatnonzero(sample.counts), data.weight * sample.counts
        y = data.y[rows, None]
        if data.n_classes:
            sizes = np.bincount(data.y[rows].astype(np.int64), minlength=data.n_classes)
            commonest = np.argsort(-sizes, kind="stable")[: targets_of(data, most_targets)]
            own = (y == commonest).astype(np.float64)
        else:
            mean, std = mean_and_std(y[:, 0], weight[rows])
            own = (y - mean) / std
        targets, fold = np.zeros((data.rows, own.shape[1])), np.zeros(data.rows, np.int64)
        targets[rows] = own - np.average(own, axis=0, weights=weight[rows])
        strata = data.y[rows] if data.n_classes else None
        fold[rows] = fold_numbers(data.units[rows], strata, folds, sample.seed)
        return cls(weight, targets, fold)


def targets_of(data: TrainingSet, most: int) -> int:
    return min(data.n_classes, most) if data.n_classes > 2 else 1
