"""Telling an outage of the database or the file store from other errors, and waiting one out."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import exc

from foldstack.errors import Unavailable, explain

log = logging.getLogger(__name__)

Result = TypeVar("Result")

RETRY_SECONDS = 0.5


class StorageOutage(Unavailable):
    """The file store failed in a way that may pass."""


def is_outage(error: BaseException) -> bool:
    if isinstance(error, exc.SQLAlchemyError):
        return isinstance(explain(error), Unavailable)
    return isinstance(error, StorageOutage)


def outlast(task: Callable[[], Result], storage_seconds: float = 600) -> Result:
    """Repeat a task until no outage stops it.

    The database is awaited for ever, since without it not even a failure can be recorded.
    """
    storage_failed_at: float | None = None
    has_logged = False
    while True:
        try:
            return task()
        except Exception as error:
            if not is_outage(error):
                raise
            if isinstance(error, StorageOutage):
                storage_failed_at = storage_failed_at or time.monotonic()
                if time.monotonic() - storage_failed_at >= storage_seconds:
                    raise
            if not has_logged:
                log.warning("Waiting for an outage to end: %s", explain(error))
                has_logged = True
        time.sleep(RETRY_SECONDS)
