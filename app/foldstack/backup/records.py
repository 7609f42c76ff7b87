"""Copying the records from one database to another, on SQLite or PostgreSQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from foldstack.errors import Conflict, NotFound
from foldstack.store import schema
from foldstack.store.database import Database
from foldstack.store.queue import JobQueue
from foldstack.store.records import UNFINISHED, JobRecord

_BATCH_ROWS = 200
# These describe running processes or the schema, which a copy has of its own.
_LEFT_OUT = {"alembic_version", "loose_files", "recalls", "workers"}


@contextmanager
def at_one_moment(database: Database) -> Iterator[sa.Connection]:
    """Yield a connection that sees no later change, and that holds up no writer."""
    with database.engine.connect() as connection:
        if database.is_sqlite:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection


def snapshot(source: Database, target: Database) -> None:
    """Fill a new SQLite database. The source is not upgraded, so its release can open the copy."""
    with at_one_moment(source) as reading:
        revision = schema.current_revision(reading)
        if revision is None:
            raise NotFound("The database has no Foldstack records; check FOLDSTACK_DATABASE_URL.")
        target.migrate(revision)
        names = table_names(target)
        with target.write() as session:
            copy_rows(reading, session.connection(), names)


def table_names(database: Database) -> set[str]:
    """Name the tables worth copying, in a SQLite database that has no queue yet."""
    return set(sa.inspect(database.engine).get_table_names()) - _LEFT_OUT


def require_empty(connection: sa.Connection, names: set[str]) -> None:
    for name in sorted(names):
        if connection.scalar(sa.select(1).select_from(sa.table(name)).limit(1)):
            raise Conflict(
                f"The database already has {name}, so nothing was restored; "
                "restore into a new data folder or database."
            )


def copy_rows(reading: sa.Connection, writing: sa.Connection, names: set[str]) -> None:
    sources = {table.name: table for table in schema.record_tables(reading, names)}
    for table in schema.record_tables(writing, names):
        for column in table.columns:
            if isinstance(column.type, sa.JSON):
                column.type = sa.JSON(none_as_null=bool(column.nullable))
        query = sa.select(sources[table.name]).execution_options(yield_per=_BATCH_ROWS)
        for rows in reading.execute(query).mappings().partitions():
            writing.execute(table.insert(), [{k: _in_utc(v) for k, v in r.items()} for r in rows])
        serial = table.autoincrement_column
        if serial is not None and writing.dialect.name == "postgresql":
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            writing.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))


def _in_utc(value: Any) -> Any:
    """SQLite keeps no time zone, and PostgreSQL answers in its own."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
    return value


def requeue(session: Session, queue: JobQueue) -> None:
    """Queue the unfinished jobs again, since the queue's own tables differ between databases."""
    unfinished = JobRecord.status.in_(UNFINISHED)
    waiting = {"status": "queued", "progress": 0.0, "message": None, "worker_id": None}
    session.connection().execute(sa.update(JobRecord).where(unfinished).values(waiting))
    in_order = sa.select(JobRecord.id).where(unfinished).order_by(JobRecord.created_at)
    for job_id in session.scalars(in_order).all():
        queue.enqueue(session, job_id)
