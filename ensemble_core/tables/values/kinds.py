"""Classify a single cell, before its column has a type."""

from typing import Literal

from ensemble_core.tables.values.dates import parse_both_orders
from ensemble_core.tables.values.numbers import parse_number
from ensemble_core.tables.values.text import is_missing

Kind = Literal["missing", "number", "boolean", "datetime", "word"]

_ERRORS = frozenset({"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"})


def kind_of(text: str) -> Kind:
    """Classify text that has been cleaned already."""
    if parse_number(text) is not None:
        return "number"
    if is_missing(text) or is_failed_number(text):
        return "missing"
    if text.lower() in ("true", "false"):
        return "boolean"
    return "datetime" if any(parse_both_orders(text)) else "word"


def is_failed_number(text: str) -> bool:
    """Check for an infinity or a spreadsheet error, such as #DIV/0!."""
    text = text.lower()
    return text in _ERRORS or text.lstrip("+-") in ("inf", "infinity", "∞")
