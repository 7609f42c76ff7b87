"""Adding and removing records together with their files, safely through any crash.

A file is listed in `loose_files` before it is stored, and again when its record is deleted. Only
listed files are ever removed, so pointing a service at the wrong database destroys nothing.
"""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from foldstack.errors import Unavailable
from foldstack.store.database import Database
from foldstack.store.outages import is_outage
from foldstack.store.records import LooseFileRecord, now
from foldstack.store.storage import Storage

log = logging.getLogger(__name__)

# This prefix marks the key of a file that is being deleted, so that no record can claim it.
_DELETING = "-"


class Files:
    def __init__(self, database: Database, storage: Storage) -> None:
        self._database, self._storage = database, storage

    @contextmanager
    def adding(self, sources: Mapping[str, Path]) -> Iterator[Session]:
        """Store scratch files by key, then open the transaction that adds their record."""
        with self._database.write() as session:
            session.add_all(LooseFileRecord(key=key) for key in sources)
        try:
            for key, source in sources.items():
                self._storage.put(source, key)
            with self._database.write() as session:
                unlist = sa.delete(LooseFileRecord).where(LooseFileRecord.key.in_(sources))
                if session.connection().execute(unlist).rowcount < len(sources):
                    raise Unavailable("Saving took longer than FOLDSTACK_SWEEP_SECONDS allows.")
                yield session
        except Exception as error:
            listed = LooseFileRecord.key.in_(sources)
            if is_outage(error):  # The caller must not wait for a second deadline.
                threading.Thread(target=self._remove, args=[listed], daemon=True).start()
            else:
                self._remove(listed)
            raise

    @contextmanager
    def removing(self, keys: Collection[str]) -> Iterator[Session]:
        """Open the transaction that deletes a record, then remove its files."""
        with self._database.write() as session:
            yield session
            session.add_all(LooseFileRecord(key=key) for key in keys)
        self._remove(LooseFileRecord.key.in_(keys))

    def sweep(self, seconds: float) -> None:
        """Remove what a crash left behind at least that long ago."""
        self._storage.sweep(time.time() - seconds)
        self._remove(LooseFileRecord.since < now() - timedelta(seconds=seconds))

    def _remove(self, which: sa.ColumnElement[bool]) -> None:
        """A slow store must not hold up other writers, so files are deleted between two writes."""
        key = LooseFileRecord.key
        try:
            with self._database.write() as session:
                listed = session.scalars(sa.select(key).where(which)).all()
                unmarked = sa.update(LooseFileRecord).where(which, ~key.startswith(_DELETING))
                session.connection().execute(unmarked.values(key=_DELETING + key))
            keys = [each.removeprefix(_DELETING) for each in listed]
            for each in keys:
                self._storage.delete(each)
            if keys:
                with self._database.write() as session:
                    done = key.in_([_DELETING + each for each in keys])
                    session.connection().execute(sa.delete(LooseFileRecord).where(done))
        except Exception as error:
            log.warning("Some files are left for the next sweep: %s", error)
