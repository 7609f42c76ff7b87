"""The ways in which a command ends badly, beyond a refusal's exit code of 1."""

from ensemble_core.errors import FoldstackError


class Failure(FoldstackError):
    exit_code = 1


class Refused(Failure):
    """The service answered with a problem."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(Failure):
    exit_code = 3


class Interrupted(Failure):
    exit_code = 130
