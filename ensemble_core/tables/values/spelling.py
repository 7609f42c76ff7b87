"""How one column writes its values, where a value alone does not tell."""

from dataclasses import dataclass
from typing import ClassVar

from ensemble_core.stored import Stored


@dataclass(frozen=True)
class Spelling(Stored):
    kind: ClassVar[str] = "spelling"

    # The mark that makes 1,234 or 1.234 a whole number. Empty if both are decimal marks.
    thousands: str = ","
    unit: str = ""
    # The numbers are 0 and 1, so false and true mean the same.
    truths: bool = False
    # None if no date showed the order of day and month.
    dayfirst: bool | None = None
    # Dates may be a spreadsheet's day numbers.
    serial: bool = False


class Unreadable(ValueError):
    """A value is neither missing nor of the type asked for. The message, if any, says why."""
