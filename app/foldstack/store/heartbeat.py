"""Each worker records a heartbeat in the database, so that any process can tell it is alive."""

import os
import socket
from datetime import timedelta

import psutil
import sqlalchemy as sa

from foldstack.store.database import Database
from foldstack.store.records import UtcDateTime, WorkerRecord

_DATABASE_TIME = sa.type_coerce(sa.func.now(), UtcDateTime)  # All machines use this one clock.


def beat(database: Database, worker_id: str) -> None:
    with database.write() as session:
        now = session.execute(sa.select(_DATABASE_TIME)).scalar_one()
        host, pid = socket.gethostname(), os.getpid()
        session.merge(WorkerRecord(id=worker_id, host=host, pid=pid, seen_at=now))
        # Forget long-silent workers, and one that had this pid before a container's restart.
        same_pid = (WorkerRecord.host == host) & (WorkerRecord.pid == pid)
        dead = same_pid | (WorkerRecord.seen_at < now - timedelta(days=1))
        session.execute(sa.delete(WorkerRecord).where(dead, WorkerRecord.id != worker_id))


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
