"""A model's training distributions, and counting other rows in the same bins."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.stored import Stored
from ensemble_core.threads import blocks

MOST_LEVELS = 20
_VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class Distributions(Stored):
    """The arrays have a row for each input column, and then one for the predictions.

    Counts are one vector, so that they add up across requests, processes and days. It holds each
    row's bins, and then the sums of the standardised predictions and of their squares.
    """

    kind: ClassVar[str] = "distributions"

    features: Indices  # This feature stands for each column.
    edges: Floats  # These are the bins' upper ends, padded with infinity.
    training: Floats  # These are the training rows' counts in each bin.
    tested: Mask  # Columns that are not tested are shown, but never flagged.
    design_effects: Floats  # This many rows say as much as one independent row.
    positive: int
    centre: float
    scale: float
    moments: Floats  # Standardised means and deviations within these bounds are not drift.

    def check(self, widths: Widths) -> None:
        shaped(self.features, None)
        within(self.features, widths.features)
        rows = len(self.features) + 1
        shaped(self.edges, rows, None)
        shaped(self.training, rows, self.edges.shape[1] + 2)
        shaped(self.tested, rows)
        shaped(self.design_effects, rows)
        shaped(self.moments, None, 2)
        within(self.positive, widths.outputs)
        within(self.training)
        within(self.design_effects, start=1)
        classes = min(widths.outputs, MOST_LEVELS) if widths.outputs > 2 else 0
        require(classes <= self.edges.shape[1] <= MOST_LEVELS, self.scale > 0)
        require(np.isfinite([self.centre, self.scale]), np.isfinite(self.moments))

    @property
    def size(self) -> int:
        return self.training.size + 2

    def count(self, x: Floats, outputs: Floats) -> Floats:
        """Count rows of features, and the model's outputs for them."""
        counts = np.zeros(self.size)
        bins = self.bins_of(counts)
        for part in blocks(len(x), max(1, _VALUES_AT_ONCE // len(self.edges))):
            bins[:-1] += histogram(x[part].T[self.features], self.edges[:-1])
        bins[-1] = prediction_histogram(outputs, self.positive, self.edges[-1])
        if outputs.shape[1] <= 2:
            standard = (outputs[:, self.positive] - self.centre) / self.scale
            standard = np.nan_to_num(standard).clip(-1e100, 1e100)
            counts[-2:] = standard.sum(), (standard * standard).sum()
        return counts

    def bins_of(self, counts: Floats) -> Floats:
        return counts[:-2].reshape(self.training.shape)

    def rows_of(self, counts: Floats) -> int:
        return round(self.bins_of(counts)[0].sum())


def bin_numbers(values: Floats, edges: Floats) -> Indices:
    """Bin each row of `values` by its row of `edges`. The last bin holds missing values."""
    bins = np.zeros(values.shape, np.uint8)
    for edge in edges.T:
        bins += (values > edge[:, None]).view(np.uint8)
    bins[np.isnan(values)] = edges.shape[1] + 1
    return bins.astype(np.int64)


def histogram(values: Floats, edges: Floats) -> Floats:
    rows, width = len(edges), edges.shape[1] + 2
    places = bin_numbers(values, edges) + np.arange(rows)[:, None] * width
    return np.bincount(places.ravel(), minlength=rows * width).reshape(rows, width).astype(float)


def prediction_histogram(outputs: Floats, positive: int, edges: Floats) -> Floats:
    """Bin the value or the positive class's probability. Of more classes, add up each one's."""
    if outputs.shape[1] <= 2:
        counts: Floats = histogram(outputs[None, :, positive], edges[None])[0]
        return counts
    classes = np.minimum(np.arange(outputs.shape[1]), MOST_LEVELS)
    return np.bincount(classes, np.nansum(outputs, axis=0), len(edges) + 2).astype(float)
