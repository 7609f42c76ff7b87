"""Numbers as people write them: grouped, with either decimal mark, a currency or a percent sign."""

import math
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from ensemble_core.tables.values.distinct import Parsed, read_each
from ensemble_core.tables.values.text import (
    EXACT_INTEGERS,
    Spelling,
    Unreadable,
    clean,
    is_missing,
    read_truth,
    to_python,
)
from ensemble_core.tables.values.units import SCALES, parse_time, split_unit, unit_key

CURRENCY = (
    r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪₫₴₦₱฿¢元円]|zł|Kč|kr\.?|Rs\.?"
    r"|(?:USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|MXN)\b"
)
# This matches numbers such as 1.234, whose mark may be decimal or not, in Python and polars.
AMBIGUOUS = r"^[^\d.,]*[1-9]\d{0,2}[.,]\d{3}[^\d.,]*$"

_PLAIN = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_AMBIGUOUS = re.compile(AMBIGUOUS)
_WRITTEN = re.compile(
    rf"""(?P<before>(?:[-+(]\ ?|(?:{CURRENCY})\ ?){{0,3}})
    (?P<whole>\d*|[1-9]\d{{0,2}}(?P<group>[.,'\ ])(?:\d{{3}}(?P=group)|(?<=,)\d\d,)*\d{{3}})
    (?:(?P<mark>[.,])(?P<fraction>\d*))?
    (?:[eE](?P<exponent>[-+]?\d{{1,9}}))?
    (?P<after>(?:\ ?(?:[-)%]|{CURRENCY})){{0,3}})""",
    re.VERBOSE,
)
_CURRENCY = re.compile(CURRENCY)
_CURRENCY_LAST = re.compile(rf"(.{{0,40}}\d ?[A-Za-z]{{1,2}}?) ?({CURRENCY})")
_SCALED = re.compile(r"\d[kKM]$")
_PAST_MIDNIGHT = re.compile(r"(?:2[5-9]|[3-9]\d):\d\d")
_SIGNS = re.compile(r"[-+()]")
_SPACES = re.compile(r"\s+")
_LOOKALIKES = str.maketrans(
    "\u2212\u2013\u2011\uff0d\uff0b\uff0e\uff0c\uff05\uff04\uffe5\u2019", "----+.,%$¥'"
)
_LONGEST = 100


def parse_number(text: str, thousands: str = ",") -> float | None:
    """Parse clean text as a finite number, or return None. 12% is 0.12."""
    if _PLAIN.fullmatch(text) and not (thousands == "." and _AMBIGUOUS.match(text)):
        number = float(text)
    elif found := _match(text):
        number = _value(found, thousands)
    else:
        return None
    return number if math.isfinite(number) else None


def read_number(value: Any, spelling: Spelling) -> float:
    """Read any value as a number, or as NaN if it is missing."""
    value = to_python(value)
    if value is None:
        return math.nan
    if isinstance(value, str):
        text = clean(value)
        number = parse_number(text, spelling.thousands)
        if number is not None or (number := _parse_worded(text, spelling)) is not None:
            return number
        if is_missing(text):
            return math.nan
    elif not isinstance(value, bool):
        if abs(value) > sys.float_info.max:
            raise Unreadable
        return float(value)
    if spelling.truths:
        return read_truth(value)
    raise Unreadable


def _parse_worded(text: str, spelling: Spelling) -> float | None:
    if spelling.time:
        return parse_time(text, spelling.time == "minutes")
    amount, unit = _split(text)
    if not unit or (number := parse_number(amount, spelling.thousands)) is None:
        return None
    if unit == unit_key(spelling.unit):
        return number
    if unit in SCALES and (spelling.scaled or _CURRENCY.search(amount)):
        number = float(Decimal(repr(number)).scaleb(SCALES[unit]))
        return number if math.isfinite(number) else None
    return None


def _split(text: str) -> tuple[str, str]:
    """Split off the unit. In `120K €`, the currency belongs to the amount."""
    if found := _CURRENCY_LAST.fullmatch(text):
        text = f"{found[2]} {found[1]}"
    return split_unit(text)


def without_unit(text: str) -> str:
    return text if _match(text) else _split(text)[0]


def notation(texts: Sequence[str]) -> tuple[Spelling, int]:
    """Find the unit, scale or form of time that the texts share, and count those that have it."""
    worded = [text for text in texts if parse_number(text) is None and not is_missing(text)]
    parts = [each for each in map(_split, worded) if each[1] and _match(each[0])]
    units = Counter(unit for _, unit in parts)
    times = [text for text in worded if parse_time(text) is not None]
    unit, count = units.most_common(1)[0] if units else ("", 0)
    if len(times) > count and 2 * len(times) > len(worded):
        # Beside 1:02:03, the time 59:30 is minutes and seconds.
        colons = {text.count(":") for text in times}
        in_minutes = colons >= {1, 2} and any(map(_PAST_MIDNIGHT.fullmatch, times))
        return Spelling(time="minutes" if in_minutes else "hours"), len(times)
    scaled = sum(units[scale] for scale in SCALES)
    if 2 * scaled > len(worded):
        is_money = any(_CURRENCY.search(amount) for amount, _ in parts)
        # Alone, 300 K is a temperature and 5m a length.
        is_mixed = "k" in units and len(units) > 1
        if is_money or is_mixed or any(map(_SCALED.search, worded)):
            return Spelling(scaled=True), scaled
    # Among plain numbers, the odd 12A is not 12.
    return (Spelling(unit=unit), count) if 4 * count >= len(texts) else (Spelling(), 0)


def read_numbers(series: pl.Series, spelling: Spelling) -> Parsed:
    dtype = series.dtype
    if dtype.is_numeric():
        if dtype.is_decimal():  # Casting through text gives the nearest float.
            series = series.cast(pl.String)
        values = (series if dtype == pl.Float64 else series.cast(pl.Float64)).to_numpy()
        unread = np.isinf(values)
    elif dtype == pl.String:
        values = _to_castable(series, spelling).cast(pl.Float64, strict=False).to_numpy()
        unread = ~np.isfinite(values)
    else:
        return read_each(series, lambda value: read_number(value, spelling))
    if not unread.any():
        return Parsed(values)
    rest = read_each(series.filter(unread), lambda value: read_number(value, spelling))
    values = values.copy()
    values[unread] = rest.values
    return Parsed(values, rest.invalid)


def is_whole(floats: pl.Series) -> bool:
    values = floats.to_numpy()
    return not (np.floor(values) < values).any() and not would_round(floats)


def would_round(values: pl.Series) -> bool:
    edges = (values.min(), values.max())
    return any(isinstance(edge, int | float) and abs(edge) > EXACT_INTEGERS for edge in edges)


def plain_pattern(mark: str | None) -> str:
    """Return a pattern for unformatted numbers, or only for integers if `mark` is None.

    It allows no leading zero, which marks a code, and no more digits than a float holds.
    """
    whole = r"-?(?:0|[1-9][0-9]{0,14})"
    return rf"{whole}(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9][0-9]?)?" if mark else whole


def are_bare(texts: Iterable[str]) -> bool:
    """Check that all the texts are numbers without a currency, unit or grouping."""
    return all(map(_PLAIN.fullmatch, texts))


def proven_marks(texts: Iterable[str]) -> Counter[str]:
    """Count the texts that can only have a decimal point, and those that need a comma."""
    proofs: Counter[str] = Counter()
    for text in texts:
        if ("." in text or "," in text) and (found := _match(text)) and not is_ambiguous(text):
            if found["fraction"]:
                proofs[found["mark"]] += 1
            elif found["group"] in (".", ","):
                proofs["," if found["group"] == "." else "."] += 1
    return proofs


def is_ambiguous(text: str) -> bool:
    return bool(_AMBIGUOUS.match(text) and _match(text))


def _match(text: str) -> re.Match[str] | None:
    if len(text) > _LONGEST:
        return None
    if "  " in text or not text.isascii():
        text = _SPACES.sub(" ", text.translate(_LOOKALIKES))
    found = _WRITTEN.fullmatch(text)
    if not found or not (found["whole"] or found["fraction"]):
        return None
    if found["group"] and found["group"] == found["mark"]:
        return None
    if not (found["before"] or found["after"]):
        return found
    signs = ["".join(_SIGNS.findall(found[side])) for side in ("before", "after")]
    # Ledgers put the minus last, but a bare "18-" is more likely a range.
    ledger = signs == ["", "-"] and found["mark"]
    return found if ledger or signs in (["", ""], ["-", ""], ["+", ""], ["(", ")"]) else None


def _value(found: re.Match[str], thousands: str) -> float:
    whole, fraction = found["whole"], found["fraction"] or ""
    if found["group"]:
        whole = whole.replace(found["group"], "")
    elif found["mark"] == thousands and _AMBIGUOUS.match(found.string):
        whole, fraction = whole + fraction, ""
    around = found["before"] + found["after"]
    sign = "-" if "-" in around or "(" in around else ""
    exponent = int(found["exponent"] or 0) - (2 if "%" in around else 0)
    return float(f"{sign}{whole}.{fraction}e{exponent}")


def _to_castable(series: pl.Series, spelling: Spelling) -> pl.Series:
    """Rewrite the commonest formats so that polars can cast them. The rest cast to null."""
    if spelling.thousands == ",":
        cast = series.cast(pl.Float64, strict=False)
        return cast if cast.null_count() == series.null_count() else series.str.strip_chars(" ")
    series = series.str.strip_chars(" ")
    if spelling.thousands == ".":
        series = series.str.replace(".", "?", literal=True)
    return series.str.replace(",", ".", literal=True)
