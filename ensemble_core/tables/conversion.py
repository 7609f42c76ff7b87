"""Reading a whole column as one type."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ensemble_core.errors import Notice
from ensemble_core.tables import warnings
from ensemble_core.tables.conventions import day_order, thousands_mark
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values import dates, numbers
from ensemble_core.tables.values.distinct import FEW_ROWS, commonest_first, read_each, sample
from ensemble_core.tables.values.spelling import Spelling
from ensemble_core.tables.values.text import EXACT_INTEGERS, clean, read_truth, spell
from ensemble_core.tables.values.words import length_in_words

# How many values show what a column is like.
SAMPLE = 32
MANY_ROWS = 10_000

_USUAL, _EITHER_MARK = Spelling(), Spelling(thousands="")


@dataclass(frozen=True)
class Reading:
    """A column read as one type."""

    type: ColumnType
    values: pl.Series
    spelling: Spelling = field(default_factory=Spelling)
    strays: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)
    figures: dict[str, int] = field(default_factory=dict)


def read_as(type_: ColumnType, name: str, series: pl.Series, cells: Cells) -> Reading:
    if type_ == "number":
        return _as_numbers(name, series, cells)
    if type_ == "datetime":
        return _as_dates(name, series, cells)
    if type_ == "boolean":
        parsed = read_each(series, read_truth)
        values = pl.Series(parsed.values, nan_to_null=True).cast(pl.Boolean)
        return Reading("boolean", values, strays=parsed.strays)
    if type_ == "category" and series.dtype.is_numeric():
        codes = _as_numbers(name, series, cells)
        return Reading("category", codes.values, strays=codes.strays)
    return as_text(name, series, type_)


def _as_numbers(name: str, series: pl.Series, cells: Cells) -> Reading:
    if series.dtype == pl.String:
        return _written_numbers(name, series, cells)
    if series.dtype.is_integer():
        notices = warnings.serial_dates(name, series, cells)
        return Reading("number", series, cells.spelling(_USUAL), notices=notices)
    # Among decimal commas a later 1.234 is likely a fraction, and among whole numbers it is not.
    spelling = _EITHER_MARK if cells.decimal == "," else _USUAL
    if series.dtype == pl.Float64 and math.isfinite(series.sum()):
        return Reading("number", series, spelling)
    parsed = numbers.read_numbers(series, spelling)
    return Reading("number", pl.Series(parsed.values, nan_to_null=True), spelling, parsed.strays)


def _written_numbers(name: str, texts: pl.Series, cells: Cells) -> Reading:
    units = Counter(filter(None, (numbers.unit_of(clean(t)) for t in sample(texts, SAMPLE))))
    thousands, notices = thousands_mark(name, texts, cells)
    spelling = Spelling(thousands, max(units, key=units.__getitem__, default=""))
    notices += warnings.mixed_signs(name, texts)
    parsed = numbers.read_numbers(texts, spelling)
    values = whole_if_so_written(pl.Series(parsed.values, nan_to_null=True), texts)
    if values.dtype.is_integer():
        notices += warnings.serial_dates(name, values, cells)
    return Reading("number", values, spelling, parsed.strays, notices)


def whole_if_so_written(values: pl.Series, texts: pl.Series) -> pl.Series:
    if is_whole(values) and not any(
        clean(text).endswith((".0", ",0")) for text in sample(texts, SAMPLE)
    ):
        return values.cast(pl.Int64)
    return values


def is_whole(floats: pl.Series) -> bool:
    values = floats.to_numpy()
    return not (np.floor(values) < values).any() and not would_round(floats)


def _as_dates(name: str, series: pl.Series, cells: Cells) -> Reading:
    source, spelling, notices = series, Spelling(dayfirst=cells.dayfirst), []
    zoned = bool(getattr(series.dtype, "time_zone", None))
    if not series.dtype.is_temporal():
        some = [spell(value) for value in sample(series, SAMPLE)]
        zoned = any(map(dates.is_zoned, some))
        if (iso := dates.read_iso(series)) is not None:
            source = iso
        else:
            serial = 2 * sum(map(dates.is_serial, some)) > len(some)
            spelling = Spelling(dayfirst=day_order(name, series, cells.dayfirst), serial=serial)
            notices = warnings.short_years(name, some, spelling)
    parsed = dates.read_moments(source, spelling)
    values = pl.Series(parsed.values.view("datetime64[us]"))
    if zoned:
        values = values.dt.replace_time_zone("UTC")
    elif not np.any((parsed.values % dates.DAY != 0) & (parsed.values != dates.NO_MOMENT)):
        values = values.cast(pl.Date)
    return Reading("datetime", values, spelling, parsed.strays, notices)


def as_text(
    name: str, series: pl.Series, type_: ColumnType | None = None, *notices: Notice
) -> Reading:
    if series.dtype != pl.String:
        series = pl.Series([spell(value) for value in series], dtype=pl.String)
    distinct = _distinct(series)
    if changes := _tidied(series, distinct):
        series = series.replace(changes)
        distinct = distinct.replace(changes).drop_nulls().unique()
    return Reading(
        type_ or ("text" if _is_free_text(series, len(distinct)) else "category"),
        series,
        notices=[*notices, *warnings.totals_within(name, series, distinct)],
        figures={"distinct": len(distinct)},
    )


def _distinct(series: pl.Series) -> pl.Series:
    """Hashes show far sooner than `unique` does that no identifier or long text repeats."""
    present = series.drop_nulls()
    may_be_unique = len(present) > MANY_ROWS and present.head(FEW_ROWS).n_unique() == FEW_ROWS
    is_unique = may_be_unique and present.hash().n_unique() == len(present)
    return present if is_unique else present.unique()


def _tidied(series: pl.Series, distinct: pl.Series) -> dict[str, str | None]:
    """The values that differ from their clean form, or from the usual case of yes and no."""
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


def would_round(values: pl.Series) -> bool:
    edges = (values.min(), values.max())
    return any(isinstance(edge, int | float) and abs(edge) > EXACT_INTEGERS for edge in edges)
