"""Values as a terminal should show them."""

import math


def printable(value: object) -> str:
    """Escape control characters, so that users' text cannot control the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def number(value: float | None) -> str:
    """Show four significant digits, but keep every digit before the point."""
    if value is None:
        return "-"
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
