"""Settling from a whole column what one value leaves open: 1.234, and 01/02/2024."""

from collections import Counter

import numpy as np
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables.phrases import quote
from ensemble_core.tables.raw import Cells, usual_mark
from ensemble_core.tables.values import dates, numbers
from ensemble_core.tables.values.distinct import factorize, sample
from ensemble_core.tables.values.text import clean, spell

_SLIPS = 2  # this many dates in the other order may be typing errors


def thousands_mark(name: str, series: pl.Series, cells: Cells) -> tuple[str, list[Notice]]:
    """The column's `Spelling.thousands`."""
    expects_points = usual_mark(cells.decimal, cells.separator) == "."
    if expects_points and not series.str.contains_any([",", "€"]).any():
        several_points = series.str.count_matches(".", literal=True).gt(1).any()
        if not several_points:
            return ",", []
    if cells.decimal == "," and not series.str.contains(r"\.|,.*,").any():
        return "", []

    marked = series.filter(series.str.contains_any([".", ","]))
    is_doubtful = marked.str.contains(numbers.DOUBTFUL)
    proofs = numbers.proven_marks(map(clean, sample(marked.filter(~is_doubtful), 200)))
    doubts = [clean(text) for text in sample(marked.filter(is_doubtful), 200)]
    doubts = list(filter(numbers.is_doubtful, doubts))
    if len(proofs) == 1 or not doubts:
        decimal = max(proofs, key=proofs.__getitem__, default=cells.decimal)
    else:
        decimal = cells.decimal or _unproven_mark(name, doubts[0], proofs, cells)

    if decimal != ",":
        thousands = ","
    else:
        thousands = "." if marked.str.contains(r"\d\.\d{3}(\D|$)").any() else ""
    is_guess = doubts and not proofs and not cells.decimal and cells.separator != ","
    if not (is_guess and "," in doubts[0] and "$" not in doubts[0]):
        return thousands, []
    message = (
        f"{quote(doubts[0])} in column {quote(name)} was read as "
        f"{spell(numbers.parse_number(doubts[0], thousands))}; "
        "if that is wrong, set `decimal` to the file's decimal mark."
    )
    return thousands, [Notice("decimal_mark", message, name)]


def _unproven_mark(name: str, doubt: str, proofs: Counter[str], cells: Cells) -> str:
    european = cells.separator == ";" or "€" in doubt
    if proofs or (european and "." in doubt):
        raise InputError(
            f"{quote(doubt)} in column {quote(name)} could have a decimal mark or a thousands "
            "separator; set `decimal` to '.' or ',' to say which is the decimal mark."
        )
    return "," if cells.separator == ";" else "."


def day_order(name: str, series: pl.Series, stated: bool | None) -> bool | None:
    """The column's `Spelling.dayfirst`. A few dates in the other order are left as strays."""
    if series.dtype != pl.String:
        return stated
    proofs, doubts, rows = _day_evidence(series)

    days, months = proofs[True].total(), proofs[False].total()
    if stated is not None and proofs[not stated].total() <= rows // 20:
        return stated
    if min(days, months) > max(days, months) // 20:
        raise InputError(
            f"Column {quote(name)} has dates with the day first ({quote(min(proofs[True]))}"
            f") and with the month first ({quote(min(proofs[False]))}), which no `dayfirst` can "
            "settle; write them all one way, or make it a category with `types`."
        )
    if days or months:
        return days > months
    if doubts:
        raise InputError(
            f"Dates in column {quote(name)}, such as {quote(min(doubts))}, could have the "
            "day or the month first; set `dayfirst` to true or false."
        )
    return None


def check_day_order(name: str, series: pl.Series, dayfirst: bool) -> None:
    """Refuses a column that is plainly in the other order, since some of it would be misread."""
    if series.dtype != pl.String:
        return
    proofs, doubts, _ = _day_evidence(series)
    if doubts and not proofs[dayfirst] and len(proofs[not dayfirst]) > _SLIPS:
        found, expected = ("month", "day") if dayfirst else ("day", "month")
        raise InputError(
            f"Column {quote(name)} has the {found} first ({quote(min(proofs[not dayfirst]))}), "
            f"where the {expected} was expected; set `dayfirst` to {spell(not dayfirst)}."
        )


def _day_evidence(series: pl.Series) -> tuple[dict[bool, Counter[str]], list[str], int]:
    """Dates that prove each order, those that could have either, and the rows that have one."""
    ordered = series.filter(series.str.contains(r"^\D*\d\d?[-/.] ?\d\d?[-/.]"))
    texts, codes = factorize(ordered.str.extract(r"(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"))
    proofs: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    doubts = []
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        day_first, month_first = dates.readings(text or "")
        if bool(day_first) != bool(month_first):
            proofs[bool(day_first)][text] = count
        elif day_first != month_first:
            doubts.append(text)
    return proofs, doubts, len(ordered)
