"""Convert a column to one type, after deciding its decimal mark or its day order."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.tables import warnings
from ensemble_core.tables.day_order import DayEvidence, day_order, first_year
from ensemble_core.tables.marks import column_marks
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values import dates, numbers
from ensemble_core.tables.values.distinct import (
    FEW_ROWS,
    commonest_first,
    read_each,
    sample,
)
from ensemble_core.tables.values.scales import on_one_scale
from ensemble_core.tables.values.text import Spelling, clean, read_truth, to_text
from ensemble_core.tables.values.words import length_in_words

# This many values are sampled to judge a column.
SAMPLE = 32
MANY_ROWS = 10_000


@dataclass(frozen=True)
class Conversion:
    """The result of converting a column to one type."""

    type: ColumnType
    values: pl.Series
    spelling: Spelling = field(default_factory=Spelling)
    invalid: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)
    stats: dict[str, int] = field(default_factory=dict)
    written: pl.Series | None = None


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
    spelling = Spelling(
        settled=bool(cells.decimal), time="hours" if name in cells.durations else ""
    )
    if (cells.decimal or cells.shown_decimal) == ",":
        # Among decimal commas a later 1.234 is likely a fraction, and among whole numbers not.
        spelling = replace(spelling, thousands="." if series.dtype.is_integer() else "")
    if series.dtype.is_integer():
        notices = warnings.serial_dates(name, series, cells)
        return Conversion("number", series, spelling, notices=notices)
    if series.dtype == pl.Float64 and math.isfinite(series.sum()):
        return Conversion("number", series, spelling)
    parsed = numbers.read_numbers(series, spelling)
    return Conversion(
        "number", pl.Series(parsed.values, nan_to_null=True), spelling, parsed.invalid
    )


def _written_numbers(name: str, texts: pl.Series, cells: Cells) -> Conversion:
    if marks := (cells.spellings or {}).get(name):
        notices: list[Notice] = []
    else:
        marks, notices = column_marks(name, texts, cells)
    some = [clean(text) for text in sample(texts, SAMPLE)]
    spelling = marks if marks.is_worded else _with_notation(marks, some)
    parsed = numbers.read_numbers(texts, spelling)
    # The sample may have missed the rare 1.2M, or the rare 1h 5m among minutes.
    wider = _with_notation(marks, [*some, *islice(parsed.invalid, SAMPLE)])
    if wider != spelling and (wider.scaled or wider.time):
        again = numbers.read_numbers(texts, wider)
        if again.invalid.total() < parsed.invalid.total():
            spelling, parsed = wider, again
    scaled, forms = on_one_scale(texts, parsed, spelling)
    was_mixed = not np.array_equal(scaled.values, parsed.values, equal_nan=True)
    if was_mixed or any("%" in text for text in some):
        parsed, spelling = scaled, replace(spelling, rescales=True)
    if forms:
        notices.append(warnings.mixed_units(name, forms))
    values = whole_if_so_written(pl.Series(parsed.values, nan_to_null=True), texts)
    if values.dtype.is_integer():
        notices += warnings.serial_dates(name, values, cells)
    return Conversion("number", values, spelling, parsed.invalid, notices)


def _with_notation(marks: Spelling, texts: list[str]) -> Spelling:
    found = numbers.notation(texts)[0]
    return replace(marks, unit=found.unit, scaled=found.scaled, time=found.time)


def whole_if_so_written(values: pl.Series, texts: pl.Series) -> pl.Series:
    if numbers.is_whole(values) and not any(
        clean(text).endswith((".0", ",0")) for text in sample(texts, SAMPLE)
    ):
        return values.cast(pl.Int64)
    return values


def _as_dates(name: str, series: pl.Series, cells: Cells) -> Conversion:
    known = (cells.spellings or {}).get(name)
    spelling = replace(known or Spelling(dayfirst=cells.dayfirst), own_clock=True)
    source, notices = series, []
    zoned = bool(getattr(series.dtype, "time_zone", None))
    if not series.dtype.is_temporal():
        some = [to_text(value) for value in sample(series, SAMPLE)]
        zoned = any(map(dates.is_zoned, some))
        if (iso := dates.read_iso(series)) is not None:
            source = iso
        else:
            spelling = replace(spelling, serial=2 * sum(map(dates.is_serial, some)) > len(some))
            if series.dtype == pl.String:
                some += sample(series.filter(~series.str.contains(r"\d{4}")), SAMPLE)
            short = list(filter(dates.has_short_year, some))
            if not known:
                seen = DayEvidence().add(series)
                order = day_order(name, seen, cells.dayfirst, cells.shown_dayfirst)
                spelling = replace(spelling, dayfirst=order)
                if short:
                    spelling = replace(spelling, first_year=first_year(series, spelling))
            notices = warnings.short_years(name, short, spelling)
    parsed = dates.read_timestamps(source, spelling)
    values, written = pl.Series(parsed.values.view("datetime64[us]")), None
    if zoned or (source is series and series.dtype == pl.String):
        offsets = dates.read_offsets(series, parsed.values, spelling)
        if offsets.any():
            zoned, written = True, dates.with_offsets(parsed.values, offsets)
    if zoned:
        values = values.dt.replace_time_zone("UTC")
    elif not np.any((parsed.values % dates.DAY != 0) & (parsed.values != dates.NO_TIMESTAMP)):
        values = values.cast(pl.Date)
    return Conversion("datetime", values, spelling, parsed.invalid, notices, written=written)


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
