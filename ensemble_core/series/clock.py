"""Time as whole steps from the last training row, and the cycles that go with a step."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.checks import Widths, require, within
from ensemble_core.series.date_parts import DatePart, days_from_parts
from ensemble_core.stored import Stored

Layout = Literal["days", "yyyymm", "yyyymmdd", "number"]

YEAR = 365.25
UNIT_DAYS = {
    "second": 1 / 86_400,
    "minute": 1 / 1440,
    "hour": 1 / 24,
    "day": 1.0,
    "week": 7.0,
    "month": YEAR / 12,
    "quarter": YEAR / 4,
    "year": YEAR,
}
# This keeps an extreme date from overflowing an integer.
MOST_STEPS = 1e15


def as_days(values: Floats, layout: Layout) -> Floats:
    """Turn dates that are written as 202403 or 20240315 into days since 1970."""
    if layout in ("days", "number"):
        return values
    digits = np.floor(np.clip(values, 0, 1e9))
    if layout == "yyyymm":
        return days_from_parts(digits // 100, {"month": digits % 100})
    return days_from_parts(digits // 10_000, {"month": digits // 100 % 100, "day": digits % 100})


def gaps_within(key: Indices, times: Floats) -> Floats:
    """Return the positive gaps between consecutive times of the same key."""
    order = np.lexsort((times, key))
    gaps = np.diff(times[order])[np.diff(key[order]) == 0]
    return gaps[gaps > 0]


def usual_gap(gaps: Floats) -> tuple[float, float]:
    """Return a short but common gap, and the share of gaps like it. Months differ by a tenth."""
    short = np.quantile(gaps, 0.25, method="lower")
    alike = gaps[np.abs(gaps - short) <= 0.11 * short]
    return float(np.median(alike)), len(alike) / len(gaps)


@dataclass(frozen=True)
class Clock(Stored):
    """Training rows lie at step 0 and before, so a later row's step is its distance ahead."""

    kind: ClassVar[str] = "clock"

    layout: Layout
    end: float
    step: float
    feature: int | None = None  # The time is not a feature if the user ignores its column.
    parts: tuple[DatePart, ...] = ()  # With these, `feature` holds only the year.

    def check(self, widths: Widths) -> None:
        require(self.step > 0)
        if self.feature is not None:
            within(self.feature, widths.features)

    @classmethod
    def fit(cls, times: Floats, layout: Layout, key: Indices) -> Self:
        gaps = gaps_within(key, times)
        gap, share = usual_gap(gaps) if len(gaps) else (1.0, 1.0)
        span = float(np.nanmax(times) - np.nanmin(times))
        if layout == "number":
            step = gap if share >= 0.5 else max(gap, span / 1000)
        elif share >= 0.5:
            step = next((days for days in UNIT_DAYS.values() if abs(gap / days - 1) < 0.09), gap)
        else:
            longest = max(gap, min(span / 60, 1))
            step = max((days for days in UNIT_DAYS.values() if days <= longest), default=gap)
        return cls(layout, float(np.nanmax(times)), step)

    def steps(self, times: Floats) -> Floats:
        whole: Floats = np.floor((times - self.end) / self.step + 0.5)
        return whole

    def times_of(self, x: Floats) -> Floats:
        values = x[:, self.feature]
        if self.parts:
            return days_from_parts(values, {part.unit: part.numbers(x) for part in self.parts})
        return as_days(values, self.layout)

    def steps_of(self, x: Floats) -> Indices:
        """A row without a time is taken to be the next one."""
        steps = np.clip(self.steps(self.times_of(x)), -MOST_STEPS, MOST_STEPS)
        return np.where(np.isnan(steps), 1, steps).astype(np.int64)

    def steps_in(self, days: float) -> int:
        return max(1, round(days / self.step))

    @property
    def year(self) -> int | None:
        """Count a year in steps. Up to weekly steps it has 52 weeks, so that weekdays line up."""
        if self.layout == "number" or self.step > YEAR / 2:
            return None
        return self.steps_in(364 if self.step <= 14 else YEAR)

    def in_words(self, steps: int) -> str:
        """Spell a number of steps in the largest unit that divides it."""
        count, unit = float(steps), "step"
        if self.layout != "number":
            counts = {name: steps * self.step / days for name, days in UNIT_DAYS.items()}
            whole = [name for name, n in counts.items() if n > 0.5 and abs(n - round(n)) < 1e-3]
            unit = next((name for name in reversed(whole) if name != "quarter"), "second")
            count = counts[unit]
        return f"{round(count):,} {unit}" + "s" * (round(count) != 1)

    def shown(self, step: float) -> str | float:
        """Return a step's time as a request would give it."""
        time = self.end + step * self.step
        if self.layout == "number":
            return time
        if (months := self.step / UNIT_DAYS["month"]) >= 1 and months % 1 == 0:
            end = np.datetime64(int(self.end), "D")
            month = end.astype("datetime64[M]")
            shown = month + round(step * months)
            return str(min(shown + (end - month), (shown + 1).astype("datetime64[D]") - 1))
        moment = np.datetime64(round(time * 86_400), "s")
        return str(moment.astype("datetime64[D]") if self.step >= 1 else moment)
