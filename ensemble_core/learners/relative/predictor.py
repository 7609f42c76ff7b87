"""A prediction that is scaled, or shifted, by a simple forecast of the row's series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, shaped, within
from ensemble_core.learners.predictor import Predictor
from ensemble_core.stored import Stored


@dataclass(frozen=True)
class Reference(Stored):
    """The forecast that a member starts from, and how the other features relate to it."""

    kind: ClassVar[str] = "reference"

    choices: tuple[int, ...]  # The first of these features that a row has is its reference.
    fallback: float
    scaled: Indices  # These features are in the target's units, so they become relative too.
    hidden: Indices
    # A ratio is taken to the reference plus this floor. Without one, a difference is taken.
    floor: float | None

    def check(self, widths: Widths) -> None:
        shaped(self.scaled, None)
        shaped(self.hidden, None)
        within([*self.choices, *self.scaled, *self.hidden], widths.features)
        require(widths.outputs == 1)

    def of(self, x: Floats) -> Floats:
        values = np.full(len(x), self.fallback)
        for feature in reversed(self.choices):
            np.copyto(values, x[:, feature], where=~np.isnan(x[:, feature]))
        return values[:, None]

    def relative(self, values: Floats, reference: Floats) -> Floats:
        return values - reference if self.floor is None else values / (reference + self.floor)

    def absolute(self, values: Floats, reference: Floats) -> Floats:
        return values + reference if self.floor is None else values * (reference + self.floor)

    def features(self, x: Floats, reference: Floats) -> Floats:
        """A forecast that is missing is taken to agree with the reference."""
        x, forecasts = x.copy(), x[:, self.scaled]
        x[:, self.scaled] = self.relative(
            np.where(np.isnan(forecasts), reference, forecasts), reference
        )
        x[:, self.hidden] = 0
        return x


@dataclass(frozen=True)
class RelativePredictor(Predictor):
    kind: ClassVar[str] = "relative"

    reference: Reference
    base: Predictor | None  # Without a base, the reference itself is the prediction.

    @property
    def copies(self) -> int:
        return 1 if self.base is None else self.base.copies

    def predict(self, x: Floats, copies: range | None = None) -> Floats:
        reference = self.reference.of(x)
        if self.base is None:
            return reference
        relative = self.base.predict(self.reference.features(x, reference), copies)
        return self.reference.absolute(relative, reference)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        bases = [part.base for part in parts if part.base is not None]
        return replace(parts[0], base=bases[0].join(bases) if bases else None)

    @classmethod
    def warm(cls) -> None:
        """It has no compiled loops of its own."""
