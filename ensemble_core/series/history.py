"""The past targets of each series, which a model keeps so that a request needs only its row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, offsets, require, shaped, within
from ensemble_core.series.clock import Clock
from ensemble_core.series.forecasts import Forecast
from ensemble_core.series.history_jit import SEASON, forecast_rows
from ensemble_core.stored import Stored
from ensemble_core.validation.duplicates import Keys

_MAX_CYCLES = 10_000  # A seasonal forecast visits each one, for every row.


@dataclass(frozen=True)
class History(Stored):
    kind: ClassVar[str] = "history"

    clock: Clock
    keys: Keys
    forecasts: Indices
    is_ratio: bool  # A target that is never negative grows by ratios, and others by differences.
    # The series lie end to end, each with its steps in order and its running total of targets.
    starts: Indices
    steps: Indices
    totals: Floats

    def check(self, widths: Widths) -> None:
        shaped(self.forecasts, None, len(Forecast._fields))
        within(self.forecasts)
        rules, periods, cycles = self.forecasts.T[:3]
        within(periods[rules == SEASON], _MAX_CYCLES)
        require(rules <= SEASON, cycles[rules == SEASON], self.clock.feature is not None)
        shaped(self.steps, None)
        shaped(self.totals, len(self.steps))
        shaped(self.starts, len(self.keys.prints) + 1)
        offsets(self.starts, len(self.steps))
        series = np.repeat(np.arange(len(self.keys.prints)), np.diff(self.starts))
        require(len(self.steps), np.diff(self.steps)[np.diff(series) == 0] > 0)

    @classmethod
    def fit(
        cls, clock: Clock, keys: Keys, forecasts: Sequence[Forecast], x: Floats, y: Floats
    ) -> Self:
        """Rows that share a series and a step are averaged."""
        series = keys.positions(x)
        rows = np.flatnonzero((series >= 0) & ~np.isnan(clock.times_of(x)))
        steps = clock.steps_of(x)
        rows = rows[np.lexsort((steps[rows], series[rows]))]
        series, steps = series[rows], steps[rows]
        firsts = np.flatnonzero(np.diff(series, prepend=-1) | np.diff(steps, prepend=0))
        means = np.add.reduceat(y[rows], firsts) / np.diff(firsts, append=len(rows))
        starts = np.searchsorted(series[firsts], np.arange(len(keys.prints) + 1))
        totals = np.concatenate([each.cumsum() for each in np.split(means, starts[1:-1])])
        rules = np.array(forecasts, np.int64)
        return cls(clock, keys, rules, bool(y.min() >= 0), starts, steps[firsts], totals)

    def features(self, x: Floats, origins: Indices | None = None) -> Floats:
        """Return each forecast as made at the row's origin, and then the distance from there.

        By default a later row has the whole history, and an earlier one what came before it. A
        row at the very start of its series is given the first value, since it has no other.
        """
        series, steps = self.keys.positions(x), self.clock.steps_of(x)
        if origins is None:
            first = self.steps.take(self.starts[series], mode="clip")
            origins = np.maximum(np.minimum(steps - 1, 0), first)
        out = np.full((len(x), len(self.forecasts) + 1), np.nan)
        arrays = self.starts, self.steps, self.totals, self.forecasts
        forecast_rows(*arrays, self.is_ratio, series, steps, origins, out)
        out[:, -1] = np.maximum(steps - origins, 1)
        return out

    @classmethod
    def warm(cls) -> None:
        x = np.zeros((1, 1))
        clock = Clock("number", 0.0, 1.0, feature=0)
        cls.fit(clock, Keys.fit(x, ()), [Forecast(0, 1)], x, x[0]).features(x)
