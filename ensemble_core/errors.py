"""The library's errors and warnings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

# A fix holds the fields to add to the request, such as `{"dayfirst": True}`, to settle the matter.
Fix = dict[str, Any]


class FoldstackError(Exception):
    """A failure whose message is one sentence, fit to show to a user."""


class InputError(FoldstackError, ValueError):
    """The table, the request or a value cannot be used. The message names the cause."""

    def __init__(self, message: str, fixes: Iterable[Fix] = ()) -> None:
        super().__init__(message)
        self.fixes = list(fixes)


class InputWarning(UserWarning):
    """Rows were scored, but some of their values were unseen or could not be read."""


class ModelFileError(FoldstackError):
    """A model file is damaged, or was written in a newer format."""


class TrainingError(FoldstackError):
    """A valid request could not be turned into a model."""


@dataclass(frozen=True)
class Notice:
    """A warning in plain words, with a stable code for programs."""

    code: str
    message: str
    column: str | None = None
    fixes: list[Fix] = field(default_factory=list, hash=False)  # They are alternatives.
