"""Kernel regression (the mean of a Gaussian process) with a learned distance."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ensemble_core import awake
from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.kernel import lapack
from ensemble_core.learners.kernel.calibration import ClassTarget, LogTarget, StandardTarget
from ensemble_core.learners.kernel.distance import Examples, LearnedDistance
from ensemble_core.learners.kernel.predict_jit import project
from ensemble_core.learners.kernel.predictor import KernelPredictor
from ensemble_core.learners.kernel.train_jit import covariance
from ensemble_core.learners.shared.embedding_jit import Singles
from ensemble_core.learners.shared.embedding_train import Embedding, make_embedding
from ensemble_core.learners.shared.linalg_jit import GROUP, Shorts, pack

_MOST_CELLS = 20_000_000  # This counts rows times embedded features.
_MAX_COORDINATE = 32_000  # A centre's coordinates are stored in 16 bits.
_OVERLAP = 1.6  # A row lies in this many cells on average.
_LATE_CENTRES = 100  # A cell has this size once the deadline has passed.


class Kernel(Learner):
    """Interpolates smoothly between similar rows, and learns what makes rows similar."""

    learner: Literal["kernel"] = "kernel"
    steps: int | None = Field(
        None,
        ge=0,
        le=10_000,
        description="Steps spent learning the similarity. Default: 60 to 300, more for more rows.",
    )
    objective: Literal["leave_one_out", "likelihood"] = Field(
        "leave_one_out",
        description="What the similarity is learned for: the least leave-one-out error, or the "
        "greatest marginal likelihood.",
    )
    penalty: float = Field(
        1.0, ge=0, le=1000, description="Pulls the similarity towards treating all features alike."
    )
    reach: float = Field(
        1.0,
        ge=1,
        le=100,
        description="Each step draws its rows from a neighbourhood up to this many times as large. "
        "Raise it with `steps`.",
    )
    hidden: int = Field(
        0,
        ge=0,
        le=256,
        description="Units in a hidden layer, which lets similarity differ from one part of the "
        "table to another. It needs thousands of rows, and has no effect on a very wide table.",
    )
    knots: int = Field(33, ge=3, le=513, description="About the most points on a number's curve.")
    centres: int = Field(800, ge=64, le=5000, description="The most rows behind one prediction.")
    max_rows: int = Field(
        30_000, ge=64, le=200_000, description="The most rows to keep; a larger table is sampled."
    )
    dimensions: int = Field(16, ge=1, le=256, description="The most directions kept for each row.")
    log_target: bool = Field(
        False,
        description="Regression: fit the target's logarithm, which suits a long upper tail. "
        "Predictions are still means, in the target's units.",
    )

    def fit(self, data: TrainingSet, sample: Sample) -> Fit:
        rng, usable = np.random.default_rng(sample.seed), self.usable(data.features)
        embedding = make_embedding(data, usable, knots=self.knots, number_width=1, level_width=8)
        most = min(self.max_rows, _MOST_CELLS // max(embedding.outputs, 1))
        drawn = rng.permutation(np.flatnonzero(sample.counts))[:most]
        rows, places, weight = _without_duplicates(data, embedding, drawn, sample.counts)
        scale: ClassTarget | LogTarget | StandardTarget
        if data.n_classes:
            scale = ClassTarget(data.y[rows], weight, data.n_classes)
        else:
            scale = (LogTarget if self.log_target else StandardTarget)(data.y[rows], weight)
        examples = Examples(places, scale.targets.astype(np.float32), weight.astype(np.float32))

        by_likelihood = self.objective == "likelihood"
        distance = LearnedDistance(
            embedding,
            examples,
            self.dimensions,
            self.penalty,
            by_likelihood,
            self.reach,
            self.hidden,
        )
        steps = usual_steps(len(rows)) if self.steps is None else self.steps
        late = distance.learn(steps, rng, share_of_time(sample.deadline, 0.5))
        table, (panels, points, unit) = distance.table(), _rounded_points(distance)
        cells = fit_cells(distance, points, unit, self.centres, sample.deadline)
        known = np.flatnonzero(cells.has_held_out)
        link = scale.link(known, cells.held_out[known].astype(np.float64))
        predictor = KernelPredictor(
            grid=embedding.grid,
            tables=table[None],
            panels=panels[None],
            first_cells=np.array([0, len(cells.anchors)]),
            anchors=cells.anchors,
            centres=cells.centres,
            coefficients=cells.coefficients,
            settings=np.array([[unit, distance.smoothness, *link]]),
            hidden=distance.mixing.hidden,
        )
        return Fit(predictor, cut_short=late or cells.cut_short)


def usual_steps(rows: int) -> int:
    return min(max(rows // 40, 60), 300)


def _without_duplicates(
    data: TrainingSet, embedding: Embedding, rows: Indices, counts: Floats
) -> tuple[Indices, Singles, Floats]:
    """Return rows, places and weights with duplicates merged, since they leak in leave-one-out."""
    places = embedding.places(data.x[rows])
    mixed = (places * np.cos(np.arange(embedding.features))).sum(axis=1)
    keys = np.column_stack([data.units[rows], data.y[rows], mixed])
    _, first, original = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(first)
    weight = np.bincount(original, data.weight[rows] * counts[rows])[order]
    return rows[first[order]], places[first[order]], np.maximum(weight / weight.mean(), 1e-6)


def _rounded_points(distance: LearnedDistance) -> tuple[Singles, Singles, float]:
    """Return the packed layers, the points as the predictor rounds them, and their unit."""
    embedding, places, table = distance.embedding, distance.examples.places, distance.table()
    projection = distance.projection()
    extent = np.abs(distance.inputs(places) @ projection).max(initial=1e-3)
    # All copies need one shape, so this ignores the projection, which is narrower with few rows.
    dimensions = GROUP * max(math.ceil(min(distance.dimensions, embedding.outputs) / GROUP), 1)
    layer = np.pad(
        projection * (_MAX_COORDINATE / extent), [(0, 1), (0, dimensions - projection.shape[1])]
    )
    panels = np.concatenate([pack(distance.mixing.layer[0]), pack(layer)])
    layout, hidden = embedding.grid.layout, distance.mixing.hidden
    points = project(places, layout, table, panels, hidden, dimensions)
    return panels, points[: len(places), :dimensions].copy(), float(extent) / _MAX_COORDINATE


@dataclass(frozen=True)
class CellModels:
    anchors: Singles
    centres: Shorts
    coefficients: Singles
    held_out: Singles  # Each example is predicted from the others in its own cell.
    has_held_out: Mask
    cut_short: bool


def fit_cells(
    distance: LearnedDistance, points: Singles, unit: float, size: int, deadline: float
) -> CellModels:
    """Divide the points into overlapping cells of `size`, and fit exact kernel ridge in each.

    `points` are the projected examples, in whole multiples of `unit`.
    """
    examples, size = distance.examples, min(size, len(points))
    count = 1 if size == len(points) else math.ceil(_OVERLAP * len(points) / size)
    anchors = np.array([points[part].mean(axis=0) for part in _partition(points, count)])

    def distances(anchor: Singles) -> Singles:
        return anchor @ anchor - 2 * (points @ anchor)  # This omits a term that all anchors share.

    least = np.full(len(points), np.inf, np.float32)
    for anchor in anchors:
        np.minimum(least, distances(anchor), out=least)

    centres = np.zeros((count, points.shape[1], size), np.int16)
    coefficients = np.zeros((count, examples.targets.shape[1], size), np.float32)
    held_out, has_held_out = np.zeros_like(examples.targets), np.zeros(len(points), np.bool_)
    used = size
    for cell, anchor in enumerate(anchors):
        if awake.now() > deadline:
            used = min(size, _LATE_CENTRES)
        # A cell takes its own rows, and then those nearest to its border.
        beyond = distances(anchor) - least
        members = np.argpartition(beyond, used - 1)[:used]
        centres[cell, :, :used] = points[members].T
        solved, predicted = _solve(distance, members, points[members], unit)
        coefficients[cell, :, :used] = solved.T
        own = beyond[members] <= 0
        held_out[members[own]], has_held_out[members[own]] = predicted[own], True
    return CellModels(anchors, centres, coefficients, held_out, has_held_out, used < size)


def _partition(points: Singles, count: int) -> list[Indices]:
    """Split the points into `count` equal parts, each time along the widest dimension."""
    if count == 1:
        return [np.arange(len(points))]
    order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
    cut = len(points) * (count // 2) // count
    sides = (order[:cut], count // 2), (order[cut:], count - count // 2)
    return [side[part] for side, parts in sides for part in _partition(points[side], parts)]


def _solve(
    distance: LearnedDistance, members: Indices, points: Singles, unit: float
) -> tuple[Singles, Singles]:
    """Return one cell's coefficients and the leave-one-out predictions of its rows."""
    own, centres = distance.examples.take(members), np.ascontiguousarray(points.T, np.int16)
    matrix = np.empty((len(points), len(points)), np.float32)
    covariance(points, centres, unit, distance.smoothness, matrix)
    matrix.flat[:: len(points) + 1] += distance.noise_of(own.weight)
    lapack.cholesky(matrix)
    lapack.invert_factor(matrix)
    matrix *= np.tri(len(points), dtype=np.bool_)
    solved = matrix.T @ (matrix @ own.targets)
    return solved, own.targets - solved / np.einsum("ij,ij->j", matrix, matrix)[:, None]
