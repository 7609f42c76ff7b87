"""Convert a column to one type, after deciding its decimal mark or its day order."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables import warnings
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.phrases import quote
from ensemble_core.tables.raw import Cells, usual_mark
from ensemble_core.tables.values import dates, numbers
from ensemble_core.tables.values.distinct import (
    FEW_ROWS,
    commonest_first,
    factorize,
    read_each,
    sample,
)
from ensemble_core.tables.values.text import Spelling, clean, read_truth, to_text
from ensemble_core.tables.values.words import length_in_words

# This many values are sampled to judge a column.
SAMPLE = 32
MANY_ROWS = 10_000

_USUAL, _EITHER_MARK = Spelling(), Spelling(thousands="")

_MAX_TYPOS = 2  # This many dates in the other order may be typing errors.


@dataclass(frozen=True)
class Conversion:
    """The result of converting a column to one type."""

    type: ColumnType
    values: pl.Series
    spelling: Spelling = field(default_factory=Spelling)
    invalid: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)
    stats: dict[str, int] = field(default_factory=dict)


def read_as(type_: ColumnType, name: str, series: pl.Series, cells: Cells) -> Conversion:
    if type_ == "number":
        return _as_numbers(name, series, cells)
    if type_ == "datetime":
        return _as_dates(name, series, cells)
    if type_ == "boolean":
        parsed = read_each(series, read_truth)
        values = pl.Series(parsed.values, nan_to_null=True).cast(pl.Boolean)
        return Conversion("boolean", values, invalid=parsed.invalid)
    if type_ == "category" and series.dtype.is_numeric():
        codes = _as_numbers(name, series, cells)
        return Conversion("category", codes.values, invalid=codes.invalid)
    return as_text(name, series, type_)


def _as_numbers(name: str, series: pl.Series, cells: Cells) -> Conversion:
    if series.dtype == pl.String:
        return _written_numbers(name, series, cells)
    if series.dtype.is_integer():
        notices = warnings.serial_dates(name, series, cells)
        return Conversion("number", series, cells.spelling(_USUAL), notices=notices)
    # Among decimal commas a later 1.234 is likely a fraction, and among whole numbers it is not.
    spelling = _EITHER_MARK if cells.decimal == "," else _USUAL
    if series.dtype == pl.Float64 and math.isfinite(series.sum()):
        return Conversion("number", series, spelling)
    parsed = numbers.read_numbers(series, spelling)
    return Conversion(
        "number", pl.Series(parsed.values, nan_to_null=True), spelling, parsed.invalid
    )


def _written_numbers(name: str, texts: pl.Series, cells: Cells) -> Conversion:
    units = Counter(filter(None, (numbers.unit_of(clean(t)) for t in sample(texts, SAMPLE))))
    thousands, notices = thousands_mark(name, texts, cells)
    spelling = Spelling(thousands, max(units, key=units.__getitem__, default=""))
    notices += warnings.mixed_signs(name, texts)
    parsed = numbers.read_numbers(texts, spelling)
    values = whole_if_so_written(pl.Series(parsed.values, nan_to_null=True), texts)
    if values.dtype.is_integer():
        notices += warnings.serial_dates(name, values, cells)
    return Conversion("number", values, spelling, parsed.invalid, notices)


def whole_if_so_written(values: pl.Series, texts: pl.Series) -> pl.Series:
    if numbers.is_whole(values) and not any(
        clean(text).endswith((".0", ",0")) for text in sample(texts, SAMPLE)
    ):
        return values.cast(pl.Int64)
    return values


def _as_dates(name: str, series: pl.Series, cells: Cells) -> Conversion:
    source, spelling, notices = series, Spelling(dayfirst=cells.dayfirst), []
    zoned = bool(getattr(series.dtype, "time_zone", None))
    if not series.dtype.is_temporal():
        some = [to_text(value) for value in sample(series, SAMPLE)]
        zoned = any(map(dates.is_zoned, some))
        if (iso := dates.read_iso(series)) is not None:
            source = iso
        else:
            serial = 2 * sum(map(dates.is_serial, some)) > len(some)
            spelling = Spelling(dayfirst=day_order(name, series, cells.dayfirst), serial=serial)
            notices = warnings.short_years(name, some, spelling)
    parsed = dates.read_timestamps(source, spelling)
    values = pl.Series(parsed.values.view("datetime64[us]"))
    if zoned:
        values = values.dt.replace_time_zone("UTC")
    elif not np.any((parsed.values % dates.DAY != 0) & (parsed.values != dates.NO_TIMESTAMP)):
        values = values.cast(pl.Date)
    return Conversion("datetime", values, spelling, parsed.invalid, notices)


def as_text(
    name: str, series: pl.Series, type_: ColumnType | None = None, *notices: Notice
) -> Conversion:
    if series.dtype != pl.String:
        series = pl.Series([to_text(value) for value in series], dtype=pl.String)
    distinct = _distinct(series)
    if changes := _replacements(series, distinct):
        series = series.replace(changes)
        distinct = distinct.replace(changes).drop_nulls().unique()
    return Conversion(
        type_ or ("text" if _is_free_text(series, len(distinct)) else "category"),
        series,
        notices=[*notices, *warnings.totals_within(name, series, distinct)],
        stats={"distinct": len(distinct)},
    )


def _distinct(series: pl.Series) -> pl.Series:
    """Hashes show far sooner than `unique` does that no identifier or long text repeats."""
    present = series.drop_nulls()
    may_be_unique = len(present) > MANY_ROWS and present.head(FEW_ROWS).n_unique() == FEW_ROWS
    is_unique = may_be_unique and present.hash().n_unique() == len(present)
    return present if is_unique else present.unique()


def _replacements(series: pl.Series, distinct: pl.Series) -> dict[str, str | None]:
    """Map each value to its clean form, or to the usual case of yes and no, if that differs."""
    if len(distinct) <= 12 and {clean(text).lower() for text in distinct} <= {"yes", "no", ""}:
        usual: dict[str, str] = {}
        texts = commonest_first(series)["value"].to_list()
        forms = [usual.setdefault(clean(text).lower(), clean(text)) for text in texts]
    else:
        suspects = distinct if len(distinct) < 200 else distinct.filter(_may_be_unclean(distinct))
        texts = suspects.to_list()
        forms = [clean(text) for text in texts]
    pairs = zip(texts, forms, strict=True)
    return {text: form or None for text, form in pairs if form != text or not form}


def _may_be_unclean(texts: pl.Series) -> pl.Series:
    """Accents that combine, and so have two forms, begin at U+0300."""
    return ~texts.str.contains(r"^[!-~¡-\u02ff](?:[ -\u02ff]*[!-~¡-\u02ff])?$")


def _is_free_text(series: pl.Series, distinct: int) -> bool:
    rows = len(series) - series.null_count()
    if distinct <= min(20, rows / 2):
        return False
    some = sample(series, 2 * SAMPLE)
    length = sum(map(length_in_words, some)) / len(some)
    return length >= 5 or (length >= 2.5 and distinct > max(20, rows / 10))


def thousands_mark(name: str, series: pl.Series, cells: Cells) -> tuple[str, list[Notice]]:
    """Decide the column's `Spelling.thousands` from all its values."""
    expects_points = usual_mark(cells.decimal, cells.separator) == "."
    if expects_points and not series.str.contains_any([",", "€"]).any():
        several_points = series.str.count_matches(".", literal=True).gt(1).any()
        if not several_points:
            return ",", []
    if cells.decimal == "," and not series.str.contains(r"\.|,.*,").any():
        return "", []

    marked = series.filter(series.str.contains_any([".", ","]))
    is_ambiguous = marked.str.contains(numbers.AMBIGUOUS)
    proofs = numbers.proven_marks(map(clean, sample(marked.filter(~is_ambiguous), 200)))
    ambiguous = [clean(text) for text in sample(marked.filter(is_ambiguous), 200)]
    ambiguous = list(filter(numbers.is_ambiguous, ambiguous))
    if len(proofs) == 1 or not ambiguous:
        decimal = max(proofs, key=proofs.__getitem__, default=cells.decimal)
    else:
        decimal = cells.decimal or _unproven_mark(name, ambiguous[0], proofs, cells)

    if decimal != ",":
        thousands = ","
    else:
        thousands = "." if marked.str.contains(r"\d\.\d{3}(\D|$)").any() else ""
    is_guess = ambiguous and not proofs and not cells.decimal and cells.separator != ","
    if not (is_guess and "," in ambiguous[0] and "$" not in ambiguous[0]):
        return thousands, []
    message = (
        f"{quote(ambiguous[0])} in column {quote(name)} was read as "
        f"{to_text(numbers.parse_number(ambiguous[0], thousands))}; "
        "if that is wrong, set `decimal` to the file's decimal mark."
    )
    return thousands, [Notice("decimal_mark", message, name)]


def _unproven_mark(name: str, example: str, proofs: Counter[str], cells: Cells) -> str:
    european = cells.separator == ";" or "€" in example
    if proofs or (european and "." in example):
        raise InputError(
            f"{quote(example)} in column {quote(name)} could have a decimal mark or a thousands "
            "separator; set `decimal` to '.' or ',' to say which is the decimal mark."
        )
    return "," if cells.separator == ";" else "."


def day_order(name: str, series: pl.Series, stated: bool | None) -> bool | None:
    """Decide the column's `Spelling.dayfirst`. A few dates in the other order stay invalid."""
    if series.dtype != pl.String:
        return stated
    proofs, ambiguous, rows = _day_evidence(series)

    days, months = proofs[True].total(), proofs[False].total()
    if stated is not None and proofs[not stated].total() <= rows // 20:
        return stated
    if min(days, months) > max(days, months) // 20:
        raise InputError(
            f"Column {quote(name)} has dates with the day first ({quote(min(proofs[True]))}"
            f") and with the month first ({quote(min(proofs[False]))}), which no `dayfirst` can "
            "settle; write them all one group, or make it a category with `types`."
        )
    if days or months:
        return days > months
    if ambiguous:
        raise InputError(
            f"Dates in column {quote(name)}, such as {quote(min(ambiguous))}, could have the "
            "day or the month first; set `dayfirst` to true or false."
        )
    return None


def check_day_order(name: str, series: pl.Series, dayfirst: bool) -> None:
    """Refuse a column that is clearly in the other order, since some dates would be misread."""
    if series.dtype != pl.String:
        return
    proofs, ambiguous, _ = _day_evidence(series)
    if ambiguous and not proofs[dayfirst] and len(proofs[not dayfirst]) > _MAX_TYPOS:
        found, expected = ("month", "day") if dayfirst else ("day", "month")
        raise InputError(
            f"Column {quote(name)} has the {found} first ({quote(min(proofs[not dayfirst]))}), "
            f"where the {expected} was expected; set `dayfirst` to {to_text(not dayfirst)}."
        )


def _day_evidence(series: pl.Series) -> tuple[dict[bool, Counter[str]], list[str], int]:
    """Return the dates that prove each order, the ambiguous ones, and the number of rows."""
    ordered = series.filter(series.str.contains(r"^\D*\d\d?[-/.] ?\d\d?[-/.]"))
    texts, codes = factorize(ordered.str.extract(r"(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"))
    proofs: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    ambiguous = []
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        day_first, month_first = dates.parse_both_orders(text or "")
        if bool(day_first) != bool(month_first):
            proofs[bool(day_first)][text] = count
        elif day_first != month_first:
            ambiguous.append(text)
    return proofs, ambiguous, len(ordered)
