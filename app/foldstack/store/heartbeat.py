"""Each worker records a heartbeat in the database, so that any process can tell it is alive."""

import os
import socket
import time
from datetime import timedelta

import psutil
import sqlalchemy as sa

from foldstack.store.database import Database
from foldstack.store.records import UtcDateTime, WorkerRecord

FORGOTTEN_AFTER = timedelta(days=1)

_DATABASE_TIME = sa.type_coerce(sa.func.now(), UtcDateTime)  # All machines use this one clock.


def beat(database: Database, worker_id: str) -> None:
    with database.write() as session:
        now = session.execute(sa.select(_DATABASE_TIME)).scalar_one()
        host, pid = socket.gethostname(), os.getpid()
        session.merge(WorkerRecord(id=worker_id, host=host, pid=pid, seen_at=now))
        # Forget long-silent workers, and one that had this pid before a container's restart.
        same_pid = (WorkerRecord.host == host) & (WorkerRecord.pid == pid)
        dead = same_pid | (WorkerRecord.seen_at < now - FORGOTTEN_AFTER)
        session.execute(sa.delete(WorkerRecord).where(dead, WorkerRecord.id != worker_id))


class Heartbeat:
    """A worker's own beats, which also show whether it can judge the silence of others."""

    def __init__(self, database: Database, worker_id: str, timeout_seconds: float) -> None:
        self._database, self._worker_id, self._timeout = database, worker_id, timeout_seconds
        self._last = self._steady_since = 0.0

    def beat(self) -> None:
        beat(self._database, self._worker_id)
        if self._has_lapsed():
            self._steady_since = time.time()
        self._last = time.time()

    def dead(self, worker_ids: set[str]) -> set[str]:
        """Return those that have exited, or were silent for a timeout in which this one was not.

        After an outage or a sleep every heartbeat is old, although every worker is healthy.
        """
        is_steady = not self._has_lapsed() and time.time() - self._steady_since > self._timeout
        timeout = self._timeout if is_steady else FORGOTTEN_AFTER.total_seconds()
        live = live_workers(self._database, timeout)
        return set() if self._has_lapsed() else worker_ids - live

    def _has_lapsed(self) -> bool:
        return time.time() - self._last > 0.6 * self._timeout


def leave(database: Database, worker_id: str) -> None:
    with database.write() as session:
        session.execute(sa.delete(WorkerRecord).where(WorkerRecord.id == worker_id))


def live_workers(database: Database, timeout_seconds: float) -> set[str]:
    timeout = timedelta(seconds=timeout_seconds)
    with database.read() as session:
        return {
            worker.id
            for worker, now in session.execute(sa.select(WorkerRecord, _DATABASE_TIME))
            if now - worker.seen_at < timeout and not _has_exited(worker)
        }


def _has_exited(worker: WorkerRecord) -> bool:
    """Check a worker on this machine directly, without waiting for its heartbeat to time out."""
    if worker.host != socket.gethostname():
        return False
    try:
        return psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
