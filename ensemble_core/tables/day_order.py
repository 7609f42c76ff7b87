"""Settle what dates leave open: the order of day and month, and the century of a short year."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.phrases import quote
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values import dates
from ensemble_core.tables.values.distinct import factorize, sample
from ensemble_core.tables.values.text import Spelling, to_text

# This matches the start of a date whose day and month are both numbers, in Python and polars.
ORDERED = r"^\D*\d\d?[-/.] ?\d\d?[-/.]"
# Years of two digits lie at most this far in the future.
YEARS_AHEAD = 20


@dataclass
class DayEvidence:
    """What some dates show of their order. The proofs are keyed by whether the day is first."""

    rows: int = 0
    proofs: dict[bool, Counter[str]] = field(
        default_factory=lambda: {True: Counter(), False: Counter()}
    )
    ambiguous: set[str] = field(default_factory=set)

    def add(self, series: pl.Series) -> "DayEvidence":
        if series.dtype != pl.String:
            return self
        ordered = series.filter(series.str.contains(ORDERED))
        self.rows += len(ordered)
        texts, codes = factorize(ordered.str.extract(r"(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"))
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            day_first, month_first = dates.parse_both_orders(text or "")
            if bool(day_first) != bool(month_first):
                self.proofs[bool(day_first)][text] += count
            elif day_first != month_first:
                self.ambiguous.add(text)
        return self

    def shows(self, dayfirst: bool) -> bool:
        return self.proofs[dayfirst].total() > max(1, 20 * self.proofs[not dayfirst].total())


def agreed_order(columns: list[DayEvidence]) -> bool | None:
    shown = {order for each in columns for order in (True, False) if each.shows(order)}
    return shown.pop() if len(shown) == 1 else None


def shown_order(cells: Cells) -> bool | None:
    """Return the order that a table's dates show, if it has several columns of them."""
    texts = (series for series in cells.columns.values() if series.dtype == pl.String)
    columns = [s for s in texts if re.match(ORDERED, s.item(0) or "".join(sample(s, 1)))]
    return agreed_order([DayEvidence().add(s) for s in columns]) if len(columns) > 1 else None


def day_order(name: str, seen: DayEvidence, stated: bool | None, shown: bool | None) -> bool | None:
    """Decide a column's `Spelling.dayfirst`. A few dates in the other order stay invalid."""
    proofs = seen.proofs
    days, months = proofs[True].total(), proofs[False].total()
    if stated is not None and proofs[not stated].total() <= seen.rows // 20:
        return stated
    if min(days, months) > max(days, months) // 20:
        raise InputError(
            f"Column {quote(name)} has dates with the day first ({quote(min(proofs[True]))}"
            f") and with the month first ({quote(min(proofs[False]))}), which no `dayfirst` can "
            "settle; write them all one way, or make it a category with `types`.",
            [{"types": {name: "category"}}],
        )
    if days or months:
        return days > months
    if seen.ambiguous and shown is None:
        raise InputError(
            f"Dates in column {quote(name)}, such as {quote(min(seen.ambiguous))}, could have the "
            "day or the month first; set `dayfirst` to true or false.",
            [{"dayfirst": True}, {"dayfirst": False}],
        )
    return shown if seen.ambiguous else None


def check_order(name: str, seen: DayEvidence, alike: list[DayEvidence], dayfirst: bool) -> None:
    """Refuse dates that would be misread, since `alike` columns are plainly in the other order."""
    against = sum((each.proofs[not dayfirst] for each in alike), Counter[str]())
    if seen.ambiguous and len(against) > max(1, len(seen.proofs[dayfirst])):
        found, expected = ("month", "day") if dayfirst else ("day", "month")
        raise InputError(
            f"Column {quote(name)} has the {found} first ({quote(min(against))}), "
            f"where the {expected} was expected; set `dayfirst` to {to_text(not dayfirst)}.",
            [{"dayfirst": not dayfirst}],
        )


def first_year(series: pl.Series, spelling: Spelling) -> int:
    """Place years of two digits near the column's full years, or else as close together as can be.

    Such a run of years is taken to end no more than YEARS_AHEAD from now.
    """
    distinct = series.unique().drop_nulls()
    early, late = (
        dates.read_timestamps(
            distinct, Spelling(dayfirst=spelling.dayfirst, first_year=year)
        ).values
        for year in (1904, 2004)
    )
    short, full = (dates.years_of(early[is_it]) for is_it in (early != late, early == late))
    if len(full) > len(short):
        return dates.century_around(full)
    if not len(short):
        return spelling.first_year
    # Years are counted back from this one, so that a tie between gaps is cut at the present.
    now = date.today().year
    ages = np.unique((now - short) % 100)
    gaps = (ages - np.roll(ages, 1) - 1) % 100
    last = now - int(ages[0 if gaps.max() < 10 else gaps.argmax()])
    return last + 100 * (last + 100 <= now + YEARS_AHEAD) - 99
