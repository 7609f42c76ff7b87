"""What a process opens once, and every feature uses."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from foldstack.jobs.queue import JobQueue
from foldstack.settings import Settings
from foldstack.store.database import Database
from foldstack.store.files import Files
from foldstack.store.storage import Storage, open_storage


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    storage: Storage
    files: Files
    queue: JobQueue


def open_services(settings: Settings, bell: int | None = None) -> Services:
    """Connect and migrate. `bell` is the pipe that wakes the workers of this `serve`."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    database, storage = Database(settings), open_storage(settings)
    database.migrate()
    return Services(settings, database, storage, Files(database, storage), JobQueue(database, bell))


async def _services(request: Request) -> Services:
    return request.app.state.services


WithServices = Annotated[Services, Depends(_services)]
