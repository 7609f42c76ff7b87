"""Invalidating the leases of every API process before a model or a name changes.

A process may trust what it read about a model for LEASE_SECONDS, unless the model or its name is
being invalidated. A writer records an invalidation, waits for all leases to expire, and removes
the record in the transaction that makes its change. After that, no process serves the old model.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from foldstack.errors import Unavailable
from foldstack.store.database import Database
from foldstack.store.outages import is_outage, outlast
from foldstack.store.records import RecallRecord, new_id, now

LEASE_SECONDS = 0.4
RENEW_SECONDS = LEASE_SECONDS / 4
ABANDONED_AFTER = timedelta(minutes=10)

_SUBJECTS = sa.select(RecallRecord.subject)


@contextmanager
def invalidating(database: Database, subject: str) -> Iterator[Callable[[Session], None]]:
    """Invalidate a name or an id. The block must call the yielded function in its transaction."""
    record = RecallRecord(id=new_id(), subject=subject)
    removal = sa.delete(RecallRecord).where(RecallRecord.id == record.id)

    def clear(session: Session) -> None:
        if not session.connection().execute(removal).rowcount:
            raise Unavailable("The change took too long and was not made; try again.")

    def withdraw() -> None:
        with database.write() as session:
            session.execute(removal)

    with database.write() as session:
        session.add(record)
    try:
        time.sleep(LEASE_SECONDS)
        yield clear
    except Exception as error:
        if is_outage(error):
            threading.Thread(target=outlast, args=[withdraw], daemon=True).start()
        else:
            withdraw()
        raise
    # Every process reads the change meanwhile, so an outage just after it brings no old model back.
    time.sleep(2 * RENEW_SECONDS)


def invalidated(database: Database) -> set[str]:
    with database.engine.connect() as connection:
        return set(connection.scalars(_SUBJECTS))


def clear_abandoned(database: Database) -> None:
    """Remove the records of killed writers, which would otherwise prevent leases for ever."""
    abandoned = RecallRecord.since < now() - ABANDONED_AFTER
    with database.read() as session:
        if not session.scalar(sa.select(sa.exists().where(abandoned))):
            return
    with database.write() as session:
        session.execute(sa.delete(RecallRecord).where(abandoned))
