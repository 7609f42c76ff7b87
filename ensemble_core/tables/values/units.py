"""What follows a number: a unit, a K or an M. Times of day and lengths of time are seconds."""

import re

# These are powers of ten.
SCALES = {"k": 3, "m": 6, "mn": 6, "b": 9, "bn": 9}

_LETTER = r"[^\W\d_]"
_MEASURE = re.compile(
    rf"(.{{0,40}}?\d) ?((?:{_LETTER}|[°℃℉/\"'″])(?:{_LETTER}|[°/·. ^-]|(?<=[m^])[23]|/\d+){{0,19}})"
)
_SECONDS = {
    name: seconds
    for names, seconds in {
        "ms": 0.001,
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3_600,
        "d day": 86_400,
        "w wk week": 604_800,
        "mo month": 2_629_800,
        "y yr year": 31_557_600,
    }.items()
    for name in names.split()
}
_LENGTH = re.compile(r"(\d{1,9}(?:[.,]\d+)?) ?([a-z]+)\.?,? ?(?:and )?")
_CLOCK = re.compile(
    r"(\d{1,6})(?::([0-5]\d)(?::([0-5]\d))?([.,]\d+)?|(?= ?[ap]))"
    r" ?(?:([ap])\.?m\.?)? ?(?:z|utc|(?<=:\d\d:\d\d)[-+]\d\d(?::?\d\d)?)?"
)


def split_unit(text: str) -> tuple[str, str]:
    """Split `74 bhp` into the amount and the unit. Without a unit, that part is empty."""
    found = _MEASURE.fullmatch(text)
    return (found[1], unit_key(found[2])) if found else (text, "")


def unit_key(unit: str) -> str:
    """Case and plurals make no difference to a unit, except between milli and mega."""
    if re.fullmatch(r"[mM][WVJ]h?", unit):
        return unit
    unit = unit.lower().rstrip(".")
    return unit.removesuffix("s") if len(unit) > 2 else unit


def parse_time(text: str, in_minutes: bool = False) -> float | None:
    """Parse `2h 50m`, `PT2H50M`, `3:04 PM` or `1 day, 2:00:00` as seconds, or return None."""
    if len(text) > 64:
        return None
    sign = -1 if text.startswith("-") else 1
    text = re.sub(r"^p(\d+d)?t(?=\d)", r"\1", text.lower().removeprefix("-"))
    text = re.sub(r"^(\d+ ?h ?\d\d)$", r"\1m", text)
    seconds, position = 0.0, 0
    while (found := _LENGTH.match(text, position)) and (unit := unit_key(found[2])) in _SECONDS:
        seconds += float(found[1].replace(",", ".")) * _SECONDS[unit]
        position = found.end()
    if position and position == len(text):
        return sign * seconds
    if not (found := _CLOCK.fullmatch(text, position)):
        return None
    first, second, third, fraction, half = found.groups("")
    parts = [int(first), int(second or 0), int(third or 0)]
    if half:
        if parts[0] > 12:
            return None
        parts[0] = parts[0] % 12 + 12 * (half == "p")
    elif not third and (in_minutes or fraction):
        parts = [0, *parts[:2]]
    seconds += 3_600 * parts[0] + 60 * parts[1] + parts[2] + float(f"0.{fraction[1:]}")
    return sign * seconds
