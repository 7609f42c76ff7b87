"""How a change of models reaches every API process before it happens.

A process may trust what it read about a model for LEASE_SECONDS, unless the model or its name is
recalled. So a writer records a recall, outwaits all leases, and then lifts the recall in the
transaction that makes its change. From that moment no process anywhere gives the old answer.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from foldstack.errors import Unavailable
from foldstack.store.database import Database
from foldstack.store.records import RecallRecord, new_id, now

LEASE_SECONDS = 0.4
ABANDONED_AFTER = timedelta(minutes=10)

_SUBJECTS = sa.select(RecallRecord.subject)


@contextmanager
def recalling(database: Database, subject: str) -> Iterator[Callable[[Session], None]]:
    """Recall a name or a model's id. The block calls what it is given in its transaction."""
    recall = RecallRecord(id=new_id(), subject=subject)
    removal = sa.delete(RecallRecord).where(RecallRecord.id == recall.id)

    def lift(session: Session) -> None:
        if not session.connection().execute(removal).rowcount:
            raise Unavailable("The change took too long and was not made; try again.")

    with database.write() as session:
        session.add(recall)
    try:
        time.sleep(LEASE_SECONDS)
        yield lift
    except Exception:
        with database.write() as session:
            session.execute(removal)
        raise


def recalled(database: Database) -> set[str]:
    with database.engine.connect() as connection:
        return set(connection.scalars(_SUBJECTS))


def lift_abandoned(database: Database) -> None:
    """Those whose writer was killed, which would send requests to the database for ever."""
    abandoned = RecallRecord.since < now() - ABANDONED_AFTER
    with database.read() as session:
        if not session.scalar(sa.select(sa.exists().where(abandoned))):
            return
    with database.write() as session:
        session.execute(sa.delete(RecallRecord).where(abandoned))
