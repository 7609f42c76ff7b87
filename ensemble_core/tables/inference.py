"""Giving each column its type. A sample proposes the type, and the whole column must bear it out."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError, Notice
from ensemble_core.tables import cautions
from ensemble_core.tables.cells import Cells
from ensemble_core.tables.column import Column
from ensemble_core.tables.conventions import day_order, thousands_mark
from ensemble_core.tables.limits import MAX_CLASSES
from ensemble_core.tables.names import match_names
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.phrases import quote
from ensemble_core.tables.table import Table
from ensemble_core.tables.values import dates, numbers
from ensemble_core.tables.values.distinct import commonest_first, read_each, sample
from ensemble_core.tables.values.kinds import is_failed_number, kind_of
from ensemble_core.tables.values.labels import is_padded
from ensemble_core.tables.values.spelling import Spelling
from ensemble_core.tables.values.text import EXACT_INTEGERS, clean, read_truth, spell
from ensemble_core.tables.values.words import length_in_words

SAMPLE = 32
# A column with no more distinct numbers than this may well be a set of grades or codes.
FEW_VALUES = 10


@dataclass(frozen=True)
class Reading:
    """A column read as one type."""

    type: ColumnType
    values: pl.Series
    spelling: Spelling = field(default_factory=Spelling)
    strays: Counter[str] = field(default_factory=Counter)
    notices: list[Notice] = field(default_factory=list)
    figures: dict[str, int] = field(default_factory=dict)


def type_cells(cells: Cells) -> Table:
    if not cells.rows or not cells.frame.width:
        raise InputError("The table is empty; it needs at least one row of values.")
    names = match_names(list(cells.types), cells.frame.columns)
    stated = {names[name]: type_ for name, type_ in cells.types.items()}
    typed = threads.spread(
        lambda series: _type_column(series, stated.get(series.name), cells),
        cells.frame.get_columns(),
        threads.available() if cells.rows > 50_000 else 1,
    )
    notices = [*cells.warnings, *(notice for _, found in typed for notice in found)]
    return Table(cells.rows, (column for column, _ in typed), notices)


def _type_column(
    series: pl.Series, stated: ColumnType | None, cells: Cells
) -> tuple[Column, list[Notice]]:
    reading = _read_as(stated, series, cells) if stated else _guess(series, cells)
    values, notices = reading.values, list(reading.notices)
    if reading.strays:
        if stated and series.dtype == pl.String and values.null_count() == len(values):
            raise InputError(
                f"No value in column {quote(series.name)} can be read as a {stated}, such as "
                f"{quote(next(iter(reading.strays)))}; correct `types`."
            )
        notices.append(cautions.unreadable(series.name, reading.type, reading.strays))
    strings: tuple[str, ...] = ()
    from_strings = cells.has_strings and series.dtype == pl.String and not stated
    if from_strings and reading.type in ("number", "boolean") and values.n_unique() <= MAX_CLASSES:
        strings = tuple(map(clean, commonest_first(series)["value"].head(2 * MAX_CLASSES)))
    column = Column(series.name, reading.type, lambda: values, reading.spelling, strings)
    return column.knowing(values=values, **reading.figures), notices


def _guess(series: pl.Series, cells: Cells) -> Reading:
    dtype = series.dtype
    if dtype.is_integer() and _would_round(series):
        return _as_text(series, "category", cautions.long_digits(series.name))
    if dtype != pl.String:
        native = "number" if dtype.is_numeric() else "boolean" if dtype == pl.Boolean else None
        return _read_as(native or "datetime", series, cells)

    proposed, some = _propose(series)
    if proposed is None:
        return _as_text(series)
    if proposed == "number":
        if any(map(is_padded, some)) or _has_padded_integers(series):
            return _as_text(series, "category")
        if _has_long_integers(series):
            return _as_text(series, "category", cautions.long_digits(series.name))
    reading = _read_as(proposed, series, cells)
    if _is_borne_out(reading):
        return reading
    if reading.values.n_unique() > FEW_VALUES + 1:
        return _as_text(series, None, cautions.mixed(series.name, proposed, reading.strays))
    return _as_text(series)


def _propose(series: pl.Series) -> tuple[ColumnType | None, list[str]]:
    some = Counter(map(clean, sample(series, SAMPLE)))
    if all(kind_of(text) == "missing" for text in some):
        some = Counter(map(clean, sample(series.unique().sort(), 4 * SAMPLE)))
    kinds: Counter[str] = Counter()
    for text, count in some.items():
        kind = kind_of(text)
        kinds["number" if kind == "word" and numbers.unit_of(text) else kind] += count
    del kinds["missing"]
    candidates: tuple[ColumnType, ...] = ("number", "datetime", "boolean")
    best = max(candidates, key=kinds.__getitem__)
    return (best if 2 * kinds[best] > kinds.total() else None), list(some)


def _is_borne_out(reading: Reading) -> bool:
    """Whether the values that did not fit are rare enough to be slips."""
    read = len(reading.values) - reading.values.null_count()
    strays = sum(count for text, count in reading.strays.items() if not is_failed_number(text))
    if not strays and not reading.spelling.unit:
        return True
    many_values = reading.values.n_unique() > FEW_VALUES
    if reading.spelling.unit and not many_values:
        return False
    allowed = read // (20 if many_values or reading.type == "datetime" else 100)
    return strays <= max(allowed, 1 if read >= 5 else 0)


def _read_as(type_: ColumnType, series: pl.Series, cells: Cells) -> Reading:
    if type_ == "number":
        return _as_numbers(series, cells)
    if type_ == "datetime":
        return _as_dates(series, cells)
    if type_ == "boolean":
        parsed = read_each(series, read_truth)
        values = pl.Series(parsed.values, nan_to_null=True).cast(pl.Boolean)
        return Reading("boolean", values, strays=parsed.strays)
    if type_ == "category" and series.dtype.is_numeric():
        codes = _as_numbers(series, cells)
        return Reading("category", codes.values, strays=codes.strays)
    return _as_text(series, type_)


def _as_numbers(series: pl.Series, cells: Cells) -> Reading:
    spelling, notices = cells.spelling(Spelling()), []
    whole = False
    if series.dtype == pl.String:
        some = [clean(text) for text in sample(series, SAMPLE)]
        units = Counter(numbers.unit_of(text) for text in some if not text[-1:].isdigit())
        del units[None]
        thousands, notices = thousands_mark(series, cells)
        spelling = Spelling(thousands, max(units, key=units.__getitem__, default=""))
        notices += cautions.mixed_signs(series)
        whole = not any(text.endswith(".0") for text in some)
    if series.dtype.is_integer():
        return Reading("number", series, spelling, notices=cautions.serial_dates(series, cells))
    parsed = numbers.read_numbers(series, spelling)
    values = pl.Series(parsed.values, nan_to_null=True)
    if whole and not (parsed.values % 1 > 0).any() and not _would_round(values):
        values = values.cast(pl.Int64)
        notices += cautions.serial_dates(values.alias(series.name), cells)
    return Reading("number", values, spelling, parsed.strays, notices)


def _as_dates(series: pl.Series, cells: Cells) -> Reading:
    source, spelling, notices = series, Spelling(dayfirst=cells.dayfirst), []
    zoned = bool(getattr(series.dtype, "time_zone", None))
    if not series.dtype.is_temporal():
        some = [spell(value) for value in sample(series, SAMPLE)]
        zoned = any(map(dates.is_zoned, some))
        if (iso := dates.read_iso(series)) is not None:
            source = iso
        else:
            serial = 2 * sum(map(dates.is_serial, some)) > len(some)
            spelling = Spelling(dayfirst=day_order(series, cells.dayfirst), serial=serial)
            notices = cautions.short_years(series.name, some, spelling)
    parsed = dates.read_moments(source, spelling)
    values = pl.Series(parsed.values.view("datetime64[us]"))
    if zoned:
        values = values.dt.replace_time_zone("UTC")
    elif not np.any((parsed.values % dates.DAY != 0) & (parsed.values != dates.NO_MOMENT)):
        values = values.cast(pl.Date)
    return Reading("datetime", values, spelling, parsed.strays, notices)


def _as_text(series: pl.Series, type_: ColumnType | None = None, *notices: Notice) -> Reading:
    if series.dtype != pl.String:
        series = pl.Series(series.name, [spell(value) for value in series], pl.String)
    distinct = series.unique().drop_nulls()
    if changes := _tidied(series, distinct):
        series = series.replace(changes)
        distinct = distinct.replace(changes).drop_nulls().unique()
    return Reading(
        type_ or ("text" if _is_free_text(series, len(distinct)) else "category"),
        series,
        notices=[*notices, *cautions.totals_within(series, distinct)],
        figures={"distinct": len(distinct)},
    )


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
    return ~texts.str.contains(r"^[!-~](?:[ -~]*[!-~])?$")


def _is_free_text(series: pl.Series, distinct: int) -> bool:
    rows = len(series) - series.null_count()
    if distinct <= min(20, rows / 2):
        return False
    some = sample(series, 2 * SAMPLE)
    length = sum(map(length_in_words, some)) / len(some)
    return length >= 5 or (length >= 2.5 and distinct > max(20, rows / 10))


def _would_round(numbers_: pl.Series) -> bool:
    edges = (numbers_.min(), numbers_.max())
    return any(isinstance(edge, int | float) and abs(edge) > EXACT_INTEGERS for edge in edges)


def _has_padded_integers(series: pl.Series) -> bool:
    """Leading zeros anywhere in a column of whole numbers. Among decimals one is a slip."""
    padded = series.str.contains(r"^\s*0\d+\s*$").any()
    return bool(padded and not series.str.contains(r"\d[.,]\d").any())


def _has_long_integers(series: pl.Series) -> bool:
    """Whether it holds only whole numbers, and float64 would round some of them."""
    long = series.filter(series.str.len_bytes() > 15)
    if long.is_empty() or series.str.contains(r"\d[.,]\d").any():
        return False
    digits = long.str.extract(r"^\s*-?(\d{16,})\s*$").drop_nulls()
    return bool((digits.str.len_bytes().gt(16) | digits.gt(str(EXACT_INTEGERS))).any())
