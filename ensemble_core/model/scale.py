"""A regression's step from what its members predict to the target: logs, bounds and exposure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.checks import Widths, require, within
from ensemble_core.errors import InputError
from ensemble_core.model.cases import Conformal, ServedEnsemble
from ensemble_core.model.conformal import Sets
from ensemble_core.stored import Stored

_LARGEST_LOG = 300.0


@dataclass(frozen=True)
class TargetScale(Stored):
    """Members predict the target for one unit of exposure, or the logarithm of 1 plus it."""

    kind: ClassVar[str] = "target_scale"

    # Members' predictions are kept within these bounds.
    least: float = -math.inf
    most: float = math.inf
    takes_logs: bool = False
    passed: tuple[int, ...] = ()  # These features hold predictions, so they become logs too.
    exposure: int | None = None  # This is the position of its feature.
    exposure_column: str | None = None

    def check(self, widths: Widths) -> None:
        within([*self.passed, self.exposure or 0], widths.features)
        require(widths.outputs == 1, self.least <= self.most)

    def features(self, x: Floats) -> Floats:
        """Members never see the exposure, which keeps predictions exactly proportional to it."""
        if self.exposure is None and not self.passed:
            return x
        x = x.copy()
        x[:, self.passed] = np.log1p(np.maximum(x[:, self.passed], 0))
        if self.exposure is not None:
            x[:, self.exposure] = 0
        return x

    def exposures(self, x: Floats) -> Floats | None:
        if self.exposure is None:
            return None
        values = x[:, self.exposure]
        if not (values >= 0).all():
            found = f"holds {np.nanmin(values):g}" if (values < 0).any() else "has a missing value"
            raise InputError(
                f"The exposure column '{self.exposure_column}' {found}; predictions are"
                " proportional to it, so give every row a number of at least 0."
            )
        return values

    def to_target(self, predictions: Floats, exposures: Floats | None) -> Floats:
        if self.least > -math.inf:
            predictions = np.maximum(predictions, self.least)
        if self.most < math.inf:
            predictions = np.minimum(predictions, self.most)
        if self.takes_logs:
            predictions = np.expm1(np.minimum(predictions, _LARGEST_LOG))
        return predictions if exposures is None else predictions * exposures[:, None]

    def from_target(self, values: Floats, exposures: Floats | None) -> Floats:
        if exposures is not None:
            values = values / np.where(exposures > 0, exposures, 1)[:, None]
        return np.log1p(np.maximum(values, 0)) if self.takes_logs else values


@dataclass(frozen=True)
class ScaledEnsemble(Stored):
    kind: ClassVar[str] = "scaled_ensemble"

    scale: TargetScale
    ensemble: ServedEnsemble

    @property
    def names(self) -> tuple[str, ...]:
        return self.ensemble.names

    def outputs(self, x: Floats) -> Floats:
        scale = self.scale
        return scale.to_target(self.ensemble.outputs(scale.features(x)), scale.exposures(x))

    def each(self, x: Floats) -> Iterator[Floats]:
        scale, exposures = self.scale, self.scale.exposures(x)
        return (scale.to_target(each, exposures) for each in self.ensemble.each(scale.features(x)))


@dataclass(frozen=True)
class ScaledIntervals(Stored):
    kind: ClassVar[str] = "scaled_intervals"

    scale: TargetScale
    intervals: Conformal

    def check(self, widths: Widths) -> None:
        require(not isinstance(self.intervals, Sets))

    def around(self, x: Floats, predicted: Floats, coverage: float) -> Floats:
        assert not isinstance(self.intervals, Sets)
        scale, exposures = self._down_to_zero, self.scale.exposures(x)
        centres, x = scale.from_target(predicted, exposures), scale.features(x)
        if exposures is not None:  # A rate is surer over a larger exposure.
            x[:, scale.exposure] = exposures
        return scale.to_target(self.intervals.around(x, centres, coverage), exposures)

    @cached_property
    def _down_to_zero(self) -> TargetScale:
        """A mean may have to be above 0, but its interval must be able to hold a 0."""
        return replace(self.scale, least=min(self.scale.least, 0))
