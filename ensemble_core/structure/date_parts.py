"""Finding the columns that make a date together with a column of years.

Any column of 1 to 12 could be a month, so here the names must agree as well as the values.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ensemble_core.arrays import Floats
from ensemble_core.series.date_parts import Unit
from ensemble_core.tables import Table
from ensemble_core.tables.values.dates import MONTHS

Parts = tuple[tuple[Unit, str], ...]  # Each unit has its column, from the longest to the shortest.

WORDS = {
    "year": {"year", "yr", "yyyy"},
    "quarter": {"quarter", "qtr"},
    "month": {"month", "mo", "mon", "mnth"},
    "week": {"week", "wk"},
    "day": {"day"},
    "hour": {"hour", "hr"},
}
FILLERS = {"of", "no", "num", "number", "name"}
RANGES = {"quarter": (1, 4), "month": (1, 12), "week": (0, 53), "day": (1, 31), "hour": (0, 24)}
# The first of these whose units all have a column is taken.
CHOICES: tuple[tuple[Unit, ...], ...] = (
    ("month", "day", "hour"),
    ("month", "day"),
    ("week",),
    ("month",),
    ("quarter",),
)


def find_parts(table: Table, year: str, names: Sequence[str]) -> Parts:
    """Return nothing unless `year` holds years. 'Mo Sold' goes with 'Yr Sold' alone."""
    unit, subject = _meaning(year)
    is_number = table.profile(year).type == "number"
    if unit != "year" or not is_number or not _lies_within(table, year, 1700, 2100):
        return ()
    columns = {
        unit: name
        for name in names
        for unit, own_subject in [_meaning(name)]
        if unit in RANGES and own_subject == subject and _lies_within(table, name, *RANGES[unit])
    }
    units = next((units for units in CHOICES if set(units) <= set(columns)), ())
    return tuple((unit, columns[unit]) for unit in units)


def read_part(table: Table, name: str) -> Floats:
    """Return the numbers of a part, which may be written as 'March' or as 'Q1'."""
    values = table.profile(name).values
    if values.dtype != pl.String:
        return table.numbers(name)
    words = values.str.to_lowercase().str.strip_chars(" .")
    digits = words.str.extract(r"^[qw]?(\d+)$").cast(pl.Float64)
    named = words.replace_strict(MONTHS, default=None, return_dtype=pl.Float64)
    return named.fill_null(digits).to_numpy()


def _meaning(name: str) -> tuple[str | None, list[str]]:
    """Return the first unit that a name holds, and its words that name no unit."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
    units = [unit for word in words for unit, known in WORDS.items() if word in known]
    subject = [word for word in words if word not in FILLERS.union(*WORDS.values())]
    is_weekday = units[:2] in (["day", "week"], ["week", "day"])
    return units[0] if units and not is_weekday else None, subject


def _lies_within(table: Table, name: str, least: int, most: int) -> bool:
    if table.profile(name).type not in ("number", "category"):
        return False
    numbers = read_part(table, name)
    numbers = numbers[~np.isnan(numbers)]
    is_ordinary = (numbers >= least) & (numbers <= most) & (numbers % 1 == 0)
    return len(numbers) >= 0.98 * table.rows and bool(is_ordinary.all())
