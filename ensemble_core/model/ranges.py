"""Finding the rows that are unlike any in training, whose predictions cannot be trusted."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats, Mask
from ensemble_core.checks import Widths, shaped
from ensemble_core.errors import Notice
from ensemble_core.features.encoders import Encoder
from ensemble_core.features.matrix import EncodedRows
from ensemble_core.features.schema import Schema
from ensemble_core.features.training_set import columns_of
from ensemble_core.model.ranges_jit import FAR, MISSING, USUAL, mark_unusual
from ensemble_core.phrases import counted, quote
from ensemble_core.stored import Stored


def main_features(schema: Schema) -> dict[int, Encoder]:
    """Find the feature that stands for each column: a date's time, or else its first."""
    columns, found = columns_of(schema.features), {}
    for encoder in schema.inputs:
        own = columns[encoder.name].tolist()
        times = (f for f in own if schema.features[f].name == f"{encoder.name}: time")
        found[next(times, own[0])] = encoder
    return found


def as_given(encoder: Encoder, value: float) -> float | str:
    """Turn the main feature of a number or a date back into what a request would give."""
    if encoder.type == "datetime" and abs(value) < 1e12:
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


@dataclass(frozen=True)
class Ranges(Stored):
    """Each array has a row for each feature, but only main features are ever unusual."""

    kind: ClassVar[str] = "ranges"

    limits: Floats  # A value outside these two is far.
    complete: Mask  # These features were never missing.
    widest: tuple[float, float]  # The interval of an unusual row reaches at least to these ends.

    def check(self, widths: Widths) -> None:
        shaped(self.limits, widths.features, 2)
        shaped(self.complete, widths.features)

    def unusual(self, schema: Schema, encoded: EncodedRows) -> tuple[Mask | None, list[Notice]]:
        """Return the unusual rows, or None if all are usual, and a warning for each cause."""
        x = encoded.x
        marks = np.empty(x.shape, np.uint8)
        if not mark_unusual(x, self.limits, self.complete, marks):
            return None, []
        encoders, notices = main_features(schema), []
        for feature in filter(encoders.__contains__, np.flatnonzero(marks.any(0)).tolist()):
            encoder, own = encoders[feature], marks[:, feature]
            if encoder.name in encoded.unseen:  # A new category has its own warning, and is usual.
                own[encoded.unseen[encoder.name]] = USUAL
            if encoder.type == "text":  # A missing text has no words, so its length is too low.
                own[own == FAR] = MISSING
            if len(far := x[own == FAR, feature]):
                notices.append(_far(encoder, far, self.limits[feature, 0]))
            if missing := np.count_nonzero(own == MISSING):
                notices.append(_missing(encoder, int(missing)))
        return marks.max(1) != USUAL, notices

    def widened(self, intervals: Floats) -> Floats:
        low, high = intervals.T
        return np.column_stack([np.minimum(low, self.widest[0]), np.maximum(high, self.widest[1])])

    @staticmethod
    def warm() -> None:
        mark_unusual(np.zeros((1, 1)), np.zeros((1, 2)), np.ones(1, bool), np.empty((1, 1), "u1"))


def _far(encoder: Encoder, values: Floats, lowest: float) -> Notice:
    """The range itself is training data, which a client that only predicts may not read."""
    first = as_given(encoder, float(values[0]))
    shown = f"{first:.6g}" if isinstance(first, float) else first
    side = "below" if values[0] < lowest else "above"
    message = (
        f"Column {quote(encoder.name)} has {counted(len(values), 'value')} far outside the range"
        f" seen in training, such as {shown}, which lies {side} it; such a prediction is"
        " unreliable."
    )
    return Notice("far_outside_training", message, encoder.name)


def _missing(encoder: Encoder, rows: int) -> Notice:
    message = (
        f"Column {quote(encoder.name)} has no value in {counted(rows, 'row')}, but always had one"
        " in training; such a prediction is unreliable."
    )
    return Notice("never_missing_in_training", message, encoder.name)
