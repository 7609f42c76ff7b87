"""Which workers are alive."""

import os
import socket
from datetime import timedelta

import psutil
import sqlalchemy as sa

from foldstack.store.database import Database
from foldstack.store.records import Moment, WorkerRecord

_DATABASE_TIME = sa.type_coerce(sa.func.now(), Moment)  # one clock for all machines


def beat(database: Database, worker_id: str) -> None:
    with database.write() as session:
        now = session.execute(sa.select(_DATABASE_TIME)).scalar_one()
        host = socket.gethostname()
        session.merge(WorkerRecord(id=worker_id, host=host, pid=os.getpid(), seen_at=now))
        # The dead: this process's namesake from before a container's restart, and the long silent.
        namesake = (WorkerRecord.host == host) & (WorkerRecord.pid == os.getpid())
        dead = namesake | (WorkerRecord.seen_at < now - timedelta(days=1))
        session.execute(sa.delete(WorkerRecord).where(dead, WorkerRecord.id != worker_id))


def leave(database: Database, worker_id: str) -> None:
    with database.write() as session:
        session.execute(sa.delete(WorkerRecord).where(WorkerRecord.id == worker_id))


def live_workers(database: Database, timeout_seconds: float) -> set[str]:
    patience = timedelta(seconds=timeout_seconds)
    with database.read() as session:
        return {
            worker.id
            for worker, now in session.execute(sa.select(WorkerRecord, _DATABASE_TIME))
            if now - worker.seen_at < patience and not _has_exited(worker)
        }


def _has_exited(worker: WorkerRecord) -> bool:
    """On this machine there is no need to wait for the silence."""
    if worker.host != socket.gethostname():
        return False
    try:
        return psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
