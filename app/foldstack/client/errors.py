"""The errors that the client raises."""

from collections.abc import Iterable

from ensemble_core.errors import Fix, FoldstackError


class ClientError(FoldstackError):
    """The base of the client's errors."""


class Refused(ClientError):
    """The service returned an error response."""

    def __init__(self, status: int, message: str, fixes: Iterable[Fix] = ()) -> None:
        super().__init__(message)
        self.status, self.fixes = status, list(fixes)


class Unreachable(ClientError):
    """The service did not answer, or the connection broke."""


class JobFailed(ClientError):
    """The job failed or was cancelled."""
