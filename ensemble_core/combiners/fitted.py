"""Fitted combiners, as a model file holds them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.checks import Widths, require, within
from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import Stored

FLOOR = 1e-6
# A forest's 0 or 1 is not certain, and its log-odds would dominate the other members'.
STACK_FLOOR = 1e-3


def as_votes(probabilities: Floats) -> Floats:
    choices = probabilities.argmax(-1)[..., None]
    return (choices == np.arange(probabilities.shape[-1])).astype(np.float64)


def normalised(shares: Floats) -> Floats:
    result: Floats = shares / shares.sum(1, keepdims=True)
    return result


def stack_inputs(predictions: Sequence[Floats], least: float | None = None) -> Floats:
    """Return the second layer's features: each member's value, or its log-odds for each class.

    With `least`, values are raised to it and given as logarithms.
    """
    outputs = predictions[0].shape[1]
    if outputs == 1:
        values = np.concatenate(predictions, axis=1)
        return values if least is None else np.log(np.maximum(values, least))
    shares = np.concatenate([each[:, 1:] if outputs == 2 else each for each in predictions], 1)
    return np.log((shares + STACK_FLOOR) / (1 + STACK_FLOOR - shares))


def correction_inputs(predictions: Sequence[Floats], blended: Floats, x: Floats) -> Floats:
    return np.concatenate([x, np.concatenate(predictions, axis=1) - blended, blended], axis=1)


@dataclass(frozen=True)
class Combiner(Stored, ABC):
    reads_features: ClassVar[bool] = False

    members: tuple[int, ...]  # These are positions among all the members that were tried.

    @abstractmethod
    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        """Combine the predictions of `members` for the rows of `x`."""


@dataclass(frozen=True)
class Blend(Combiner):
    kind: ClassVar[str] = "blend"

    weights: tuple[float, ...]
    hard: bool = False
    floored: bool = False  # It is set for classes, when the weights need not give probabilities.

    def check(self, widths: Widths) -> None:
        require(len(self.weights) == len(self.members))

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        if self.hard:
            predictions = [as_votes(each) for each in predictions]
        total = predictions[0] * self.weights[0]
        for each, weight in zip(predictions[1:], self.weights[1:], strict=True):
            total += each * weight
        if self.hard:
            total = total.round(12)  # A rounding error must not break a tie.
        return normalised(np.maximum(total, FLOOR)) if self.floored else total


@dataclass(frozen=True)
class Gate(Combiner):
    kind: ClassVar[str] = "gate"
    reads_features: ClassVar[bool] = True

    shares: Predictor

    def widths_of(self, field: str, widths: Widths) -> Widths:
        return Widths(widths.features, len(self.members))

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        shares = self.shares.predict(x)
        total = np.zeros_like(predictions[0])
        for member, each in enumerate(predictions):
            total += each * shares[:, member, None]
        return total


@dataclass(frozen=True)
class Stack(Combiner):
    kind: ClassVar[str] = "stack"

    meta: Predictor
    least: float | None = None

    def widths_of(self, field: str, widths: Widths) -> Widths:
        each = 1 if widths.outputs == 2 else widths.outputs
        return Widths(len(self.members) * each, widths.outputs)

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        return self.meta.predict(stack_inputs(predictions, self.least))


@dataclass(frozen=True)
class CalibratedBlend(Blend):
    """A blend whose log-probabilities are then stretched and shifted."""

    kind: ClassVar[str] = "calibrated_blend"

    power: float = 1.0
    class_scale: tuple[float, ...] = ()

    def check(self, widths: Widths) -> None:
        super().check(widths)
        require(len(self.class_scale) == widths.outputs)

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        blended = super().combine(predictions, x)
        return normalised((blended + FLOOR) ** self.power * self.class_scale)


@dataclass(frozen=True)
class ShiftedBlend(Blend):
    """A blend whose values are then stretched and shifted."""

    kind: ClassVar[str] = "shifted_blend"

    scale: float = 1.0
    shift: float = 0.0

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        return super().combine(predictions, x) * self.scale + self.shift


@dataclass(frozen=True, kw_only=True)
class AnchoredBlend(ShiftedBlend):
    """A forecast that starts at the series' latest value, and moves to the blend further ahead."""

    kind: ClassVar[str] = "anchored_blend"
    reads_features: ClassVar[bool] = True

    # These two are positions of features.
    latest: int
    distance: int
    half_life: float  # The latest value's share halves in this many steps.

    def check(self, widths: Widths) -> None:
        super().check(widths)
        within([self.latest, self.distance], widths.features)
        require(widths.outputs == 1, self.half_life > 0)

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        blended = super().combine(predictions, x)
        gap = x[:, [self.latest]] - blended
        moved = gap * 0.5 ** (x[:, [self.distance]] / self.half_life)
        return blended + np.where(np.isnan(gap), 0, moved)


@dataclass(frozen=True)
class CorrectedBlend(Blend):
    """A regression's blend, plus a prediction of its error."""

    kind: ClassVar[str] = "corrected_blend"
    reads_features: ClassVar[bool] = True

    correction: Predictor = field(kw_only=True)

    def check(self, widths: Widths) -> None:
        super().check(widths)
        require(widths.outputs == 1)

    def widths_of(self, field: str, widths: Widths) -> Widths:
        return Widths(widths.features + len(self.members) + 1, 1)

    def combine(self, predictions: Sequence[Floats], x: Floats) -> Floats:
        blended = super().combine(predictions, x)
        return blended + self.correction.predict(correction_inputs(predictions, blended, x))
