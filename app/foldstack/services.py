"""The database, file storage and job queue, which each process opens once."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dbos import error as dbos_errors
from sqlalchemy.exc import DBAPIError

from foldstack.background import repeat
from foldstack.errors import Conflict, NotFound, ServiceError
from foldstack.logs import configure_logging
from foldstack.settings import Settings
from foldstack.store import heartbeat
from foldstack.store.database import Database
from foldstack.store.files import Files
from foldstack.store.folders import require_writable
from foldstack.store.queue import JobQueue
from foldstack.store.storage import Storage, open_storage

_GRANT = "; let the user create tables, with GRANT CREATE on the database and on its schema"
# The keys are PostgreSQL's error codes.
_ADVICE = {
    "42501": _GRANT,
    "3F000": _GRANT,
    "42P07": "; another application uses that name, so give Foldstack a database of its own",
}


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    storage: Storage
    files: Files
    queue: JobQueue

    def live_workers(self) -> set[str]:
        """Return the ids of the training workers that are alive, on any machine."""
        return heartbeat.live_workers(self.database, self.settings.takeover_seconds)

    def keep_sweeping(self) -> None:
        """Remove leftover files periodically. Every process does, as each machine has its own."""
        seconds = self.settings.sweep_seconds
        repeat(lambda: self.files.sweep(seconds), seconds / 4)


def join_services(settings: Settings, wake_pipe: int | None = None) -> Services:
    """Use records that another process has migrated. Nothing connects until it is used."""
    database, storage = Database(settings), open_storage(settings)
    queue = JobQueue(database, wake_pipe)
    return Services(settings, database, storage, Files(database, storage), queue)


def open_services(settings: Settings, wake_pipe: int | None = None) -> Services:
    """Connect and migrate. Writing to `wake_pipe` wakes the workers of the same supervisor."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    require_writable(settings.data_dir)
    services = join_services(settings, wake_pipe)
    services.database.migrate()
    services.queue.migrate()
    return services


def start_services(wake_pipe: int | None = None) -> Services:
    """Set up logging and open the services, or exit with a message that names the cause."""
    settings = Settings()
    configure_logging(settings)
    with exit_on_store_errors():
        return open_services(settings, wake_pipe)


@contextmanager
def exit_on_store_errors() -> Iterator[None]:
    """End a command with one sentence in place of a traceback."""
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).splitlines()[0]
        advice = _ADVICE.get(getattr(error.orig, "sqlstate", ""), "")
        sys.exit(f"Cannot use the database: {cause}{advice}.")
    except (Conflict, NotFound) as error:
        sys.exit(str(error))
    except (OSError, ImportError, ServiceError, dbos_errors.DBOSException) as error:
        sys.exit(f"Cannot open the records and files: {str(error).rstrip('.')}.")
