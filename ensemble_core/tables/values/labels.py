"""Match a value to the known labels of a category or a target, however it is written."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, Literal

from ensemble_core.arrays import Label
from ensemble_core.tables.values.numbers import parse_number, read_number
from ensemble_core.tables.values.text import (
    EXACT_INTEGERS,
    TRUTHS,
    Spelling,
    Unreadable,
    is_missing,
    to_text,
)

UNKNOWN = -1.0


def is_padded(text: str) -> bool:
    """Check for a leading zero, which codes have and numbers do not."""
    return text[:1] == "0" and text[1:2].isdecimal()


def type_of_labels(labels: Sequence[Label]) -> Literal["category", "boolean", "number"]:
    """Return the type of the column that held these labels."""
    if not labels or isinstance(labels[0], str):
        return "category"
    return "boolean" if isinstance(labels[0], bool) else "number"


class Labels:
    """The exact text counts first. Another spelling counts if it fits only one label."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self._labels = labels
        self._are_text = any(isinstance(label, str) for label in labels)
        self.exact = {to_text(label): float(position) for position, label in enumerate(labels)}

    def position(self, value: Any, spelling: Spelling) -> float:
        """Return the label's index, NaN if the value is missing, or UNKNOWN if none matches."""
        text = to_text(value)
        if not text or (not self._are_text and is_missing(text)):
            return math.nan
        if self._are_text or not isinstance(value, str):
            if text in self.exact:
                return self.exact[text]
            if is_padded(text):
                return UNKNOWN
        else:
            # Among numbers, "1.234" and "007" are read as they were at upload.
            try:
                text = to_text(read_number(text, spelling)) if len(text) < 16 else text
            except Unreadable:
                text = text.lower()
        matches = (self._alike.get(key) for key in _meanings(text))
        return next((position for position in matches if position is not None), UNKNOWN)

    @cached_property
    def _alike(self) -> dict[Hashable, float]:
        alike: dict[Hashable, float] = {}
        for text, position in self.exact.items():
            for key in _meanings(text):
                alike[key] = UNKNOWN if key in alike else position
        if not all(text.lower() in TRUTHS or is_missing(text) for text in self.exact):
            # "Yes" is not the grade "Y" or the size 1.
            return {key: position for key, position in alike.items() if not isinstance(key, tuple)}
        return alike


def _meanings(text: str) -> list[Hashable]:
    folded = " ".join(text.casefold().split())
    meanings: list[Hashable] = [folded]
    number = parse_number(text, "")
    if number is not None and abs(number) < EXACT_INTEGERS:
        meanings += [folded.replace(",", "."), number] if "," in folded else [number]
    if folded in TRUTHS:
        meanings.append(("truth", TRUTHS[folded]))
    return meanings
