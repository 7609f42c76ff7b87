"""Dates and times as people write them. A time with an offset is converted to UTC."""

import contextlib
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from ensemble_core.tables.values.distinct import FEW_ROWS, Parsed, factorize, read_each
from ensemble_core.tables.values.text import Spelling, Unreadable, is_missing, to_text

# A timestamp counts microseconds since 1970. This one is numpy's NaT, and means missing.
NO_TIMESTAMP = np.iinfo(np.int64).min
DAY = 86_400_000_000
# These are a spreadsheet's day numbers from 1954 to 2064.
SERIAL_DAYS = (20_000, 60_000)

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
_FIRST, _LAST = ((edge - _EPOCH) // _MICROSECOND for edge in (datetime.min, datetime.max))
_YEAR_1000 = (datetime(1000, 1, 1) - _EPOCH) // _MICROSECOND
_SERIAL_EPOCH = 25_569

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
)
MONTHS = {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6}
_ZONES |= {"cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d.*)?|\d{8}T\d{4}.*")
_PLAIN_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d+)?(?:(Z)|([-+]\d\d(?::?\d\d)?))?)?"
)
_TIME = re.compile(
    r"(?:t|,? (?:at )?|_)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)?"
    rf" ?({'|'.join(_ZONES)})? ?(?:([-+]\d\d):?(\d\d)?)?(?= |$)"
)
_LEAP_SECOND = re.compile(r"(:\d\d):60")  # As in polars, it is the next minute's start.
_DAY_AND_CLOCK = (
    r"^(\d{1,4}[-/.]\d\d?[-/.]\d{1,4}) ((?:[01]?\d|2[0-3]):\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)$"
)
_AFTER_CLOCK = r"(?:\d:\d\d|\dT\d\d|-\d\d-\d\d \d\d)[\d:.,]*(.*)"
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/]|[.年년] ?)(\d\d?)(?:[-/]|[.月월] ?)(\d\d?)[.日일]?")
_YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)|(\d\d?)/((?:19|20)\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)")
_FILLERS = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b"
)
_TOKENS = re.compile(r"\d+|[^\d\s,./'-]+")

BothOrders = tuple[datetime | None, datetime | None]


def parse_both_orders(text: str, first_year: int = Spelling.first_year) -> BothOrders:
    """Parse clean text twice: with the day first, and with the month first."""
    if not 6 <= len(text) <= 64:
        return None, None
    if _ISO.fullmatch(text):
        with contextlib.suppress(ValueError):
            timestamp = datetime.fromisoformat(text)
            return timestamp, timestamp
    text = " ".join(text.lower().split())
    clock = time()
    if found := _TIME.search(text):
        text = text[: found.start()] + text[found.end() :]
        try:
            clock = _clock(*found.groups(""))
        except ValueError:
            return None, None
    first, second = _days(text, first_year)
    return (
        datetime.combine(first, clock) if first else None,
        datetime.combine(second, clock) if second else None,
    )


def read_timestamp(value: Any, spelling: Spelling) -> int:
    return read_with_offset(value, spelling)[0]


def read_with_offset(value: Any, spelling: Spelling) -> tuple[int, int]:
    """Return the timestamp, and by how many microseconds its own clock is ahead of UTC."""
    text = to_text(value)
    if is_missing(text):
        return NO_TIMESTAMP, 0
    if spelling.serial and is_serial(text):
        return round((float(text) - _SERIAL_EPOCH) * 86_400) * 1_000_000, 0
    if len(text) == 8 and text.isdecimal():
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    text, leap = _LEAP_SECOND.subn(r"\1:59", text, count=1)
    day_first, month_first = parse_both_orders(text, spelling.first_year)
    if spelling.dayfirst is not None:
        timestamp = day_first if spelling.dayfirst else month_first
    elif day_first and month_first and day_first != month_first:
        raise Unreadable("its day and month could be swapped")
    else:
        timestamp = day_first or month_first
    if timestamp is None:
        raise Unreadable
    epoch = _EPOCH.replace(tzinfo=UTC) if timestamp.tzinfo else _EPOCH
    micros = (timestamp - epoch) // _MICROSECOND + leap * 1_000_000
    if not _FIRST <= micros <= _LAST:
        raise Unreadable
    return micros, (timestamp.utcoffset() or timedelta()) // _MICROSECOND


def read_timestamps(series: pl.Series, spelling: Spelling) -> Parsed:
    native = series if series.dtype.is_temporal() else read_iso(series)
    if native is None:
        is_long = series.dtype == pl.String and len(series) >= FEW_ROWS
        return (_read_in_halves if is_long else _read_each)(series, spelling)
    timestamps = native.dt.epoch("us").fill_null(NO_TIMESTAMP).to_numpy()
    return Parsed(np.where((timestamps < _FIRST) | (timestamps > _LAST), NO_TIMESTAMP, timestamps))


def read_offsets(series: pl.Series, timestamps: np.ndarray, spelling: Spelling) -> np.ndarray:
    """Return the offset of each row, given the timestamps that were read from the series."""
    offsets = np.zeros(len(series), np.int64)
    rows = np.flatnonzero(timestamps != NO_TIMESTAMP)
    if getattr(series.dtype, "time_zone", None):
        local = series.gather(rows).dt.replace_time_zone(None)
        offsets[rows] = local.dt.epoch("us").to_numpy() - timestamps[rows]
    elif series.dtype == pl.String and len(rows):
        # Texts that end alike after the time of day have the same offset, so one is parsed.
        codes = factorize(series.gather(rows).str.extract(_AFTER_CLOCK))[1]
        examples = np.zeros(codes.max() + 1, np.int64)
        examples[codes] = rows
        found = [read_with_offset(text, spelling)[1] for text in series.gather(examples)]
        offsets[rows] = np.array(found)[codes]
    return offsets


def with_offsets(timestamps: np.ndarray, offsets: np.ndarray) -> pl.Series:
    """Write the timestamps in ISO 8601, each by its own clock."""
    zones = {
        offset: time(tzinfo=timezone(offset * _MICROSECOND)).isoformat()[8:]
        for offset in np.unique(offsets).tolist()
    }
    local = pl.Series((timestamps + offsets).view("datetime64[us]"))
    return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f") + pl.Series(offsets).replace_strict(zones)


def _read_each(series: pl.Series, spelling: Spelling) -> Parsed:
    return read_each(series, lambda value: read_timestamp(value, spelling), np.int64(NO_TIMESTAMP))


def _read_in_halves(series: pl.Series, spelling: Spelling) -> Parsed:
    """Parse dates and times of day apart, since they repeat far more than timestamps do."""
    if not series.str.contains(":", literal=True).any():
        return _read_each(series, spelling)
    day, clock = series.str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
    days, clocks = (_read_each(half, spelling).values for half in (day, "1970-01-01 " + clock))
    timestamps, unread = days + clocks, (days == NO_TIMESTAMP) | (clocks == NO_TIMESTAMP)
    if not unread.any():
        return Parsed(timestamps)
    rest = _read_each(series.filter(unread), spelling)
    timestamps[unread] = rest.values
    return Parsed(timestamps, rest.invalid)


def read_iso(series: pl.Series) -> pl.Series | None:
    """Parse with polars if every value is ISO 8601 in the same form, or else return None."""
    if series.dtype != pl.String or series.null_count() == len(series):
        return None
    first = series.drop_nulls().item(0)
    form = _PLAIN_ISO.fullmatch(first)
    if not form:
        return None
    zone = "%#z" if form[4] else form[3] or ""
    clock = f"{form[1]}%H:%M:%S{'%.f' if form[2] else ''}{zone}" if form[1] else ""
    timestamps = series.str.to_datetime(
        f"%Y-%m-%d{clock}", time_unit="us", strict=False, cache=not clock
    )
    # polars takes "31-01-24" for a date in the year 31.
    if (
        timestamps.null_count() > series.null_count()
        or timestamps.to_physical().lt(_YEAR_1000).any()
    ):
        return None
    return timestamps


def is_zoned(text: str) -> bool:
    return any(timestamp and timestamp.tzinfo for timestamp in parse_both_orders(text))


def is_serial(text: str) -> bool:
    return bool(re.fullmatch(r"\d{5}(\.\d+)?", text))


def has_short_year(text: str) -> bool:
    return parse_both_orders(text, 1900) != parse_both_orders(text, 2000)


def years_of(timestamps: np.ndarray) -> np.ndarray:
    present = timestamps[timestamps != NO_TIMESTAMP]
    return present.view("datetime64[us]").astype("datetime64[Y]").astype(np.int64) + 1970


def century_around(years: np.ndarray) -> int:
    """Return the first of the hundred years that have these in their middle."""
    low, high = int(years.min()), int(years.max())
    return ((low + high + 1) // 2 if high - low < 100 else int(np.median(years))) - 50


def _clock(*parts: str) -> time:
    hour, minute, second, fraction, half, zone, offset_hours, offset_minutes = parts
    hours = int(hour)
    if half and hours <= 12:
        hours = hours % 12 + (12 if half == "p" else 0)
    offset = None
    if offset_hours:
        size = timedelta(hours=int(offset_hours[1:]), minutes=int(offset_minutes or 0))
        offset = timezone(-size if offset_hours[0] == "-" else size)
    elif zone:
        offset = timezone(timedelta(hours=_ZONES[zone]))
    return time(hours, int(minute), int(second or 0), int(fraction[:6].ljust(6, "0")), offset)


@lru_cache(maxsize=16_384)
def _days(text: str, first_year: int) -> tuple[date | None, date | None]:
    text = _FILLERS.sub("", text)
    if found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = found.groups()
        if mark != "/" and len(text) < 8:  # It is a version or a score, such as 1.2.10.
            return None, None
        return _day(first_year, year, second, first), _day(first_year, year, first, second)
    if found := _YEAR_FIRST.fullmatch(text):
        day = _day(first_year, *found.groups())
    elif found := _YEAR_AND_MONTH.fullmatch(text):
        day = _day(first_year, found[1] or found[4], found[2] or found[3], 1)
    else:
        day = _named_day(_TOKENS.findall(text), first_year)
    return day, day


def _named_day(tokens: list[str], first_year: int) -> date | None:
    months = [MONTHS[token] for token in tokens if token in MONTHS]
    numbers = [token for token in tokens if token.isdecimal()]
    if len(months) != 1 or len(numbers) != len(tokens) - 1:
        return None
    match [len(number) for number in numbers]:
        case [4]:
            return _day(first_year, numbers[0], months[0], 1)
        case [4, 1 | 2]:
            return _day(first_year, numbers[0], months[0], numbers[1])
        case [1 | 2, 2 | 4]:
            return _day(first_year, numbers[1], months[0], numbers[0])
    return None


def _day(first_year: int, year: str, month: str | int, day: str | int) -> date | None:
    full = int(year) if len(year) == 4 else first_year + (int(year) - first_year) % 100
    try:
        return date(full, int(month), int(day))
    except ValueError:
        return None
