"""Quote and shorten users' names and values for messages."""

import difflib
from collections.abc import Collection
from itertools import islice

LONGEST_QUOTE = 80
MOST_QUOTES = 5


def quote(value: object) -> str:
    text = str(value)
    if len(text) > LONGEST_QUOTE:
        text = text[:LONGEST_QUOTE] + "…"
    shown = (letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    return f"'{''.join(shown)}'"


def quote_some(values: Collection[object]) -> str:
    shown = ", ".join(map(quote, islice(values, MOST_QUOTES)))
    more = len(values) - MOST_QUOTES
    return f"{shown} and {more:,} more" if more > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def nearest(name: str, names: Collection[str]) -> str | None:
    """Return the name most like `name`, if any comes close."""
    folded = {other[:LONGEST_QUOTE].casefold(): other for other in islice(names, 5_000)}
    close = difflib.get_close_matches(name[:LONGEST_QUOTE].casefold(), folded, n=1)
    return folded[close[0]] if close else None
