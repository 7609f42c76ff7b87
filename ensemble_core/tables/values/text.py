"""Convert values to text, and recognize the words for missing, true and false."""

import datetime
import decimal
import json
import math
import unicodedata
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from ensemble_core.stored import Stored
from ensemble_core.tables.limits import too_deep

# These mean missing among numbers, dates and booleans, but are ordinary values among text.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "n/d", "n.d."}
    | {"null", "(null)", "\\n", "none", "nil", "(blank)", "k.a."}
    | {"?", "??", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"0000-00-00", "0000-00-00 00:00:00"}
)
TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso"), False),
}
# Float64 holds every whole number up to here.
EXACT_INTEGERS = 2**53

_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001)))) + "\0\u200b\u200e\u200f\ufeff"


@dataclass(frozen=True)
class Spelling(Stored):
    kind: ClassVar[str] = "spelling"

    # This mark makes 1,234 or 1.234 a whole number. It is empty if both are decimal marks.
    thousands: str = ","
    # The user stated that mark, or the numbers used it.
    settled: bool = False
    unit: str = ""
    # K and M after an amount mean thousands and millions.
    scaled: bool = False
    # The numbers are seconds, written as times. This is the unit of the 3 in 3:45.
    time: Literal["", "hours", "minutes"] = ""
    # The numbers had percent signs or mixed units, so a file's values are put on one scale.
    rescales: bool = False
    # The numbers are 0 and 1, so false and true mean the same.
    truths: bool = False
    # This is None if no date showed the order of day and month.
    dayfirst: bool | None = None
    # Dates may be a spreadsheet's day numbers.
    serial: bool = False
    # A year of two digits lies in the hundred years from this one. The default follows POSIX.
    first_year: int = 1969
    # Calendar features follow a timestamp's own offset, and not UTC.
    own_clock: bool = False
    # The user said that these values mean no answer.
    missing: tuple[str, ...] = ()

    @property
    def is_worded(self) -> bool:
        return bool(self.unit or self.scaled or self.time)


class Unreadable(ValueError):
    """A value is neither missing nor of the type asked for. The message, if any, says why."""


def clean(text: str) -> str:
    """Remove invisible differences: padding, line ends and the Unicode form of accents."""
    text = text.strip(_PADDING)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def clean_all(texts: list[str]) -> list[str]:
    joined = "".join(texts)
    is_bare = joined.isascii() and joined.isprintable() and " " not in joined
    return texts if is_bare else list(map(clean, texts))


def is_missing(text: str) -> bool:
    return text.lower() in MISSING_MARKERS


def to_python(value: Any) -> Any:
    """Convert a numpy, pandas or database value to Python's None, bool, number or str."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return to_python(value.astype(f"{value.dtype.char}8[us]").item())
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.generic | np.ndarray):
        return to_python(value.tolist())
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict):
        try:
            return json.dumps(value, ensure_ascii=False, default=to_python)
        except RecursionError:
            raise too_deep() from None
    return str(value)


def to_text(value: Any) -> str:
    """Return a value's canonical text, so 3, 3.0 and " 3" agree. A missing value gives ""."""
    if type(value) is not float:
        value = to_python(value)
    if isinstance(value, float):
        if value.is_integer() and abs(value) <= EXACT_INTEGERS:
            return str(int(value))
        return repr(value) if value == value else ""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)


def read_truth(value: Any) -> float:
    """Read a boolean as 1 or 0, or as NaN if it is missing."""
    text = to_text(value).lower()
    if text in TRUTHS:
        return float(TRUTHS[text])
    if text in MISSING_MARKERS:
        return math.nan
    raise Unreadable
