"""The service's errors, each with its HTTP status."""

import errno
import logging
import os
from collections.abc import Mapping
from typing import ClassVar

from sqlalchemy import exc as database

from ensemble_core.errors import FoldstackError, InputError

log = logging.getLogger(__name__)


class ServiceError(FoldstackError):
    status: ClassVar[int] = 500
    headers: ClassVar[Mapping[str, str]] = {}


class BadRequest(ServiceError):
    status = 400


class Unauthorized(ServiceError):
    status = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class RequestTimeout(ServiceError):
    status = 408
    headers: ClassVar = {"Connection": "close"}


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class QueueFull(ServiceError):
    status = 429
    headers: ClassVar = {"Retry-After": "10"}


class Unavailable(ServiceError):
    status = 503
    headers: ClassVar = {"Retry-After": "2"}


class DiskFull(ServiceError):
    status = 507


def explain(error: BaseException) -> FoldstackError | None:
    """Return the error to show a user, or None if it is a fault in Foldstack itself."""
    if _is_disk_full(error):
        return DiskFull("The server's disk is full, so nothing was saved; free space and retry.")
    match error:
        case FoldstackError():
            return error
        case database.DataError():
            return InputError("The request holds a value that cannot be stored, such as a NUL.")
        case database.OperationalError() | database.TimeoutError():
            return Unavailable("The database is not answering; try again shortly.")
    return None


def explain_or_log(error: BaseException) -> FoldstackError:
    """Return the error to show a client. An unexpected one is logged and its details hidden."""
    if known := explain(error):
        return known
    log.error("The request failed", exc_info=error)
    return ServiceError("The server failed; its log has the cause.")


def _is_disk_full(error: BaseException) -> bool:
    if isinstance(error, InputError | ServiceError):
        return False  # These may quote users' text.
    # Messages are compared, because polars, databases and training processes give no errno.
    cause = error.orig if isinstance(error, database.DBAPIError) else error
    signs = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
    return any(sign in str(cause) for sign in signs)
