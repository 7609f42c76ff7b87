"""The ids that join rows to their outcomes."""

from collections.abc import Iterable, Sequence
from typing import Any

from ensemble_core.errors import InputError
from ensemble_core.phrases import quote
from ensemble_core.tables.values.text import to_text

LONGEST_ID = 200


def read_ids(values: Iterable[Any], first_row: int = 1) -> list[str]:
    """Return each id as text, so that 17 in JSON and in a file are one id."""
    ids = [_without_point(to_text(value)) for value in values]
    for number, text in enumerate(ids, first_row):
        if not text:
            raise InputError(f"Row {number} has no id; give every row one.")
        if len(text) > LONGEST_ID or "\0" in text:
            raise InputError(
                f"The id of row {number} must have at most {LONGEST_ID} characters, and no NUL."
            )
    return ids


def _without_point(text: str) -> str:
    """pandas writes 17 as 17.0 once its column has held a missing value."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def request_ids(values: Sequence[Any], rows: int) -> list[str]:
    if len(values) != rows:
        raise InputError(
            f"'ids' has {len(values):,} entries, but 'rows' has {rows:,}; give one id for each row."
        )
    ids, seen = read_ids(values), set()
    for text in ids:
        if text in seen:
            raise repeated_id(text)
        seen.add(text)
    return ids


def repeated_id(text: str) -> InputError:
    return InputError(f"The id {quote(text)} is given to several rows; give each row its own.")
