"""Members for series: simple forecasts as they are, and learners relative to one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_core.combiners.anchoring import anchored
from ensemble_core.combiners.fitted import Blend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Learner
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.linear.learner import Ridge
from ensemble_core.learners.relative.learner import Relative
from ensemble_core.learners.relative.predictor import Reference
from ensemble_core.series.clock import Clock
from ensemble_core.series.view import SEASON_FEATURES
from ensemble_core.spec import Spec

NAIVE = (
    "level",
    "trend",
    "long_trend",
    "recent_weeks",
    "last_cycle",
    "cycles_grown_lately",
    "cycles_grown",
)
# Where a forecast is missing, as in a series' first year, the next of these stands in.
SEASONAL = ("cycles_grown", "last_cycle", "recent_weeks", "level")
# This share of the mean target keeps a ratio finite where a forecast is 0.
FLOOR = 0.01


@dataclass(frozen=True)
class SeriesMembers:
    data: TrainingSet
    forecasts: dict[str, int]  # These are the positions of the simple forecasts.
    clock: Clock

    def naive(self) -> list[Learner]:
        return [
            Relative(learner="naive", name=name, reference=self._reference((name, *SEASONAL[1:])))
            for name in (self._latest, *NAIVE)
            if name in self.forecasts
        ]

    def without_history(self, base: Learner) -> Learner:
        """Where weather or prices drive a series, its own past can mislead."""
        if self._has_one_cycle and "recent_weeks" not in self.forecasts:
            # One peak has too few rows to learn from, so the long level forecast has to supply it.
            hidden = [*self._hidden, *self.forecasts.values()]
            return self._relative(base, "size", self._reference(("long_level",), hidden))
        history = self.data.features[-1].column
        columns = dict.fromkeys(f.column for f in self.data.features if f.column != history)
        return base.model_copy(update={"features": tuple(columns)})

    def by_level(self, base: Learner, level: str = "level") -> Learner:
        return self._relative(base, level, self._reference((level,), self._hidden))

    def by_season(self, base: Learner) -> Learner:
        return self._relative(base, "season", self._reference(SEASONAL, self._hidden))

    def anchored(self, blend: Blend, matrix: HeldOutMatrix) -> Blend:
        """The last feature is the distance ahead."""
        return anchored(blend, matrix, self.forecasts[self._latest], len(self.data.features) - 1)

    def in_spec(self, spec: Spec) -> Spec:
        """Replace the default members of every method but `auto`, which chooses as it goes."""
        if spec.method == "bagging":
            return spec.model_copy(update={"learner": self.by_level(spec.learner)})
        boosting = Boosting(learning_rate=0.08)
        members = (
            *self.naive(),
            self.without_history(Ridge()),
            self.by_season(Ridge()),
            self.by_level(boosting),
            self.without_history(boosting),
        )
        return spec if spec.method == "auto" else spec.model_copy(update={"members": members})

    @property
    def _latest(self) -> str:
        return "latest_level" if self._has_one_cycle else "last_value"

    @property
    def _has_one_cycle(self) -> bool:
        return "latest_level" in self.forecasts

    @property
    def _hidden(self) -> list[int]:
        """A ratio has no trend. From a single cycle, a member would add its peaks a second time."""
        assert self.clock.feature is not None
        time = self.data.features[self.clock.feature].column
        yearly = {f"{time}: {part}" for part in (*SEASON_FEATURES, "day") if self._has_one_cycle}
        return [
            self.clock.feature,
            *(part.feature for part in self.clock.parts if yearly and part.unit != "hour"),
            *(j for j, f in enumerate(self.data.features) if f.name in yearly),
        ]

    def _relative(self, base: Learner, suffix: str, reference: Reference) -> Learner:
        name = f"{base.name or base.learner}_by_{suffix}"
        return Relative(learner=base.learner, name=name, reference=reference, base=base)

    def _reference(self, names: Sequence[str], hidden: Sequence[int] = ()) -> Reference:
        y, mean = self.data.y, float(self.data.y.mean())
        return Reference(
            choices=tuple(self.forecasts[n] for n in dict.fromkeys(names) if n in self.forecasts),
            fallback=mean,
            scaled=np.array(list(self.forecasts.values())),
            hidden=np.array(hidden, np.int64),
            floor=FLOOR * mean if y.min() >= 0 else None,
        )
