"""The errors that end a command, each with its exit code."""

from ensemble_core.errors import FoldstackError


class CommandError(FoldstackError):
    exit_code = 1


class Refused(CommandError):
    """The service returned an error response."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(CommandError):
    exit_code = 3


class Interrupted(CommandError):
    exit_code = 130
