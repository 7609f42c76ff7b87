"""A table's structure: what the user set, and for the rest what the values show."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ensemble_core.arrays import Floats
from ensemble_core.scoring.metrics import as_outputs
from ensemble_core.series.clock import Layout
from ensemble_core.structure.columns import (
    bands,
    correlation,
    explained,
    is_whole,
    ranks,
    read_times,
)
from ensemble_core.structure.date_parts import Parts, find_parts
from ensemble_core.structure.groups import find_group
from ensemble_core.structure.series import irregular_series, regular_series
from ensemble_core.tables import Table

FEWEST_ROWS = 30
MOST_ROWS_FOR_GROUPS = 200_000
MOST_TIME_COLUMNS = 6
FEWEST_DATES, FEWEST_NUMBERED_STEPS = 6, 24
# Unsorted dates over a longer span describe people, as dates of birth or of hiring do.
LONGEST_UNSORTED_DAYS = 15 * 365
# A name only settles what the values leave open.
NAMES_A_BIRTH = re.compile(r"birth|born|(^|[\W_])dob($|[\W_])", re.IGNORECASE)
NAMES_A_TRAIT = re.compile(
    r"hire|join|sign.?up|since|customer|member|regist|enrol|built|found|expir", re.IGNORECASE
)
NAMES_A_TIME = re.compile(
    r"^((date|time|year|quarter|month|week|day|hour|period|step|t)[\W_]*)+(no|num|number|index)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Structure:
    time: str | None = None
    keys: tuple[str, ...] = ()  # These columns name a series or a group.
    is_series: bool = False
    parts: Parts = ()  # With these, `time` holds only the year.

    @property
    def time_columns(self) -> tuple[str, ...]:
        return () if self.time is None else (self.time, *(column for _, column in self.parts))

    def times(self, table: Table) -> tuple[Floats, Layout]:
        assert self.time is not None
        return read_times(table, self.time, self.parts)


def find_structure(
    table: Table, names: Sequence[str], y: Floats, n_classes: int, time: str | None = None
) -> Structure:
    """Search these columns. `time` is the time column, if the user named it."""
    if table.rows < FEWEST_ROWS:
        return dated(table, names, time)
    table.load(name for name in names if table.profile(name).distinct <= 0.8 * table.rows)
    targets = _comparable(y, n_classes)
    candidates = [dated(table, names, time)] if time else _possible_times(table, names)
    for each in candidates:
        others = [name for name in names if name not in each.time_columns]
        times, layout = each.times(table)
        keys = regular_series(table, others, times)
        # A number beside another that is named as time is only a part of the time.
        is_part = layout == "number" and any(map(NAMES_A_TIME.search, keys or ()))
        if keys is not None and (time or not is_part):
            return replace(each, keys=keys, is_series=True)
    merit = {each: 1 if time else _timeline_merit(table, each, targets) for each in candidates}
    found = max(merit, key=merit.__getitem__) if any(merit.values()) else Structure()
    names = [name for name in names if name not in found.time_columns]
    if found.time is not None:
        keys = irregular_series(table, names, found.times(table)[0], targets)
        if keys is not None:
            return replace(found, keys=keys, is_series=True)
    if table.rows > MOST_ROWS_FOR_GROUPS:
        table, targets = table.take(np.arange(MOST_ROWS_FOR_GROUPS)), targets[:MOST_ROWS_FOR_GROUPS]
    group = find_group(table, names, targets)
    return replace(found, keys=(group,) if group else ())


def dated(table: Table, names: Sequence[str], time: str | None) -> Structure:
    """Return the structure that has only this time column, with its parts among `names`."""
    return Structure(time, parts=() if time is None else find_parts(table, time, names))


def _comparable(y: Floats, n_classes: int) -> Floats:
    """Rank amounts so that a few huge ones cannot dominate, and reduce many classes to a few."""
    if not n_classes:
        return ranks(y)[:, None]
    commonest = np.argsort(-np.bincount(y.astype(np.int64)), kind="stable").argsort()
    return as_outputs(commonest[y.astype(np.int64)].astype(np.float64), min(n_classes, 5))


def _possible_times(table: Table, names: Sequence[str]) -> list[Structure]:
    """List dates first, and the finest first. A column that many rows lack cannot order them."""
    columns = [c for c in map(table.profile, names) if c.missing <= 0.02 * table.rows]
    columns = [c for c in columns if not NAMES_A_BIRTH.search(c.name)]
    dates = [c for c in columns if c.type == "datetime" and c.distinct >= FEWEST_DATES]
    numbers = [
        c
        for c in columns
        if c.type == "number"
        and c.distinct >= FEWEST_NUMBERED_STEPS
        and _counts_time(table, c.name)
    ]
    in_parts = [each for c in columns if (each := dated(table, names, c.name)).parts]
    ordered = [
        *(Structure(c.name) for c in sorted(dates, key=lambda c: -c.distinct)),
        *(each for each in in_parts if len(np.unique(each.times(table)[0])) >= FEWEST_DATES),
        *(Structure(c.name) for c in numbers),
    ]
    return ordered[:MOST_TIME_COLUMNS]


def _counts_time(table: Table, name: str) -> bool:
    """Whole numbers may as well be doses, so they must look like dates or be named as time."""
    column = table.profile(name)
    low, high = float(column.minimum or 0), float(column.maximum or 0)
    if low >= 190_001 and high <= 21_001_231 and read_times(table, name)[1] != "number":
        return True
    # An hour or a day of the month goes round, and does not order the rows.
    is_named = NAMES_A_TIME.search(name) is not None and high > 31
    is_dense = high - low < 1.2 * column.distinct
    return (is_named or (low >= 1700 and high <= 2100)) and is_dense and is_whole(table, name)


def _timeline_merit(table: Table, candidate: Structure, targets: Floats) -> float:
    """Rate dates that order rows in time above 0, and dates that describe a row at 0."""
    times, layout = candidate.times(table)
    if layout == "number":
        return 0.0
    rows = np.flatnonzero(~np.isnan(times))
    times, targets = times[rows], targets[rows]
    in_order = float(np.max([np.mean(np.diff(times) >= 0), np.mean(np.diff(times) <= 0)]))
    follows_rows = abs(correlation(ranks(times), rows.astype(np.float64)))
    if (is_sorted := max(in_order, follows_rows)) > 0.9:
        return 1 + is_sorted
    if np.ptp(times) > LONGEST_UNSORTED_DAYS or NAMES_A_TRAIT.search(str(candidate.time)):
        return 0.0
    drift = explained(targets, bands(times, 12))
    return drift if drift > 0.002 + 15 / len(rows) else 0.0
