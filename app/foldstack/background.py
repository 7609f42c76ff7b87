"""Periodic tasks that run on background threads."""

import logging
import threading
import time
from collections.abc import Callable

from sqlalchemy import exc

log = logging.getLogger(__name__)


def repeat(task: Callable[[], object], seconds: float) -> None:
    """Run a task on its own thread, now and after each interval, even if it raises."""

    def loop() -> None:
        while True:
            try:
                task()
            except (exc.OperationalError, exc.TimeoutError) as error:
                cause = str(error).partition("\n")[0]
                log.warning("A background task cannot reach the database: %s", cause)
            except Exception:
                log.exception("A background task failed, and will be tried again")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
