"""What API processes and workers both do: open the services, and run chores in the background."""

import logging
import sys
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from foldstack.errors import ServiceError
from foldstack.logs import configure_logging
from foldstack.services import Services, open_services
from foldstack.settings import Settings

log = logging.getLogger(__name__)


def start_services(bell: int | None = None) -> Services:
    """Open the services, or end this process with one sentence."""
    settings = Settings()
    configure_logging(settings)
    try:
        return open_services(settings, bell)
    except OperationalError as error:
        sys.exit(f"Cannot use the database: {str(error.orig).splitlines()[0]}.")
    except (OSError, ImportError, ServiceError) as error:
        sys.exit(f"Cannot open the records and files: {str(error).rstrip('.')}.")


def repeat(chore: Callable[[], object], seconds: float) -> None:
    """Do a chore now and at every interval, on a thread of its own, whatever goes wrong."""

    def loop() -> None:
        while True:
            try:
                chore()
            except Exception:
                log.exception("A background chore failed, and will be tried again")
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()


def keep_sweeping(services: Services) -> None:
    """Every process sweeps, since each machine has scratch files and copies of its own."""
    seconds = services.settings.sweep_seconds
    repeat(lambda: services.files.sweep(seconds), seconds / 4)
