"""The monitor's tables. A change here needs a migration in `migrations/versions`."""

import time
from datetime import date, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session, mapped_column

from foldstack.store.database import Database
from foldstack.store.records import Record, now

TRANSACTION_ROWS = 10_000
PAUSE_SECONDS = 0.1  # Other writers get their turn between the transactions of a long task.


class DayCountsRecord(Record):
    """The rows that one version served on one day, counted in its distributions' bins."""

    __tablename__ = "day_counts"

    model_id: Mapped[str] = mapped_column(
        sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
    )
    day: Mapped[date] = mapped_column(primary_key=True)
    counts: Mapped[bytes]


class KeptRowRecord(Record):
    """A row that was sent with an id. It outlives its version, since its outcome may come late."""

    __tablename__ = "kept_rows"

    name: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    served_at: Mapped[datetime] = mapped_column(index=True)
    coverage: Mapped[float | None]
    content: Mapped[str]  # This is JSON text.


class OutcomeRecord(Record):
    __tablename__ = "outcomes"

    name: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    actual: Mapped[str]  # This is JSON text.
    served_at: Mapped[datetime] = mapped_column(index=True)  # It expires with its row.
    received_at: Mapped[datetime]


class ReceiptRecord(Record):
    """A segment of the spool that has been written, and whose file may still exist."""

    __tablename__ = "receipts"

    segment: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime] = mapped_column(default=now)


def delete_kept_rows(session: Session, name: str) -> None:
    for record in (KeptRowRecord, OutcomeRecord):
        session.connection().execute(sa.delete(record).where(record.name == name))


def delete_most_kept_rows(database: Database, name: str) -> None:
    """Delete a name's rows ahead of its last version, since one transaction could take too long."""
    for record in (KeptRowRecord, OutcomeRecord):
        delete_in_parts(database, record, record.name == name, leaving=TRANSACTION_ROWS)


def delete_in_parts(
    database: Database, record: type[Record], condition: sa.ColumnElement[bool], leaving: int = 0
) -> None:
    """Delete the matching rows in short transactions, until at most `leaving` are left."""
    key = list(record.__table__.primary_key)
    matching = sa.select(*key).where(condition)
    some = sa.delete(record).where(sa.tuple_(*key).in_(matching.limit(TRANSACTION_ROWS)))
    while True:
        with database.read() as session:
            if session.execute(matching.offset(leaving).limit(1)).first() is None:
                return
        with database.write() as session:
            session.connection().execute(some)
        time.sleep(PAUSE_SECONDS)
