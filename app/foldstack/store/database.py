"""Transactions on SQLite or PostgreSQL, with one writer at a time on both."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import Session

from foldstack.errors import NotFound
from foldstack.settings import Settings
from foldstack.store import schema
from foldstack.store.engines import create_engine
from foldstack.store.records import ListedRecord

R = TypeVar("R", bound=ListedRecord)

DEADLINE_SECONDS = 5.0
MIGRATION_SECONDS = 600.0

_WRITE_LOCK = 0x466F6C64  # Any number that no other user of the database locks would do.


class LimitOffset(Protocol):
    @property
    def limit(self) -> int: ...
    @property
    def offset(self) -> int: ...


class Database:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.data_dir
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = create_engine(self.url, DEADLINE_SECONDS)
        self._writing = threading.Lock()

    def read(self) -> Session:
        """Open a session for a `with` block that only reads. Its records stay usable afterwards."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction that excludes all other writers, so what it reads stays true.

        Keep it short. It commits when the block ends, and its records stay usable afterwards.
        """
        # Writers wait here, where they hold none of the connections that readers need.
        if not self._writing.acquire(timeout=DEADLINE_SECONDS):
            raise sa.exc.TimeoutError("Earlier writes are still waiting for the database.")
        try:
            with self._transaction(self.engine) as session:
                yield session
        finally:
            self._writing.release()

    @contextmanager
    def _transaction(self, engine: sa.Engine) -> Iterator[Session]:
        with Session(engine, expire_on_commit=False) as session, session.begin():
            if self.is_sqlite:
                session.execute(sa.text("BEGIN IMMEDIATE"))
            else:
                # A machine that goes offline in mid-transaction must not keep the lock.
                session.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = '30s'"))
                session.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITE_LOCK)))
            yield session

    def migrate(self, revision: str = "head") -> None:
        """Bring the tables up to date. Any number of processes may do so at once."""
        if self.is_sqlite:
            self._use_write_ahead_log()
        with self._patient_transaction() as session:
            schema.upgrade(session.connection(), revision)

    @contextmanager
    def _patient_transaction(self) -> Iterator[Session]:
        """A migration may be long, and so may the wait for another process's."""
        engine = create_engine(self.url, MIGRATION_SECONDS)
        try:
            with self._transaction(engine) as session:
                yield session
        finally:
            engine.dispose()

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for its own lock when it changes the journal mode.
        with (self._folder / "start.lock").open("w") as lock, self.engine.connect() as connection:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def find(session: Session, record_type: type[R], record_id: str) -> R:
    record = session.get(record_type, record_id)
    if record is None:
        table = record_type.__tablename__
        raise NotFound(f"There is no {table[:-1]} '{record_id}'; GET /{table} lists them.")
    return record


def newest_first(
    session: Session, record_type: type[R], paging: LimitOffset, *conditions: sa.ColumnElement[bool]
) -> tuple[list[R], int]:
    """Return one page of the records that meet the conditions, and their total count."""
    ordered = (
        sa.select(record_type)
        .where(*conditions)
        .order_by(record_type.created_at.desc(), record_type.id)
    )
    page = session.scalars(ordered.limit(paging.limit).offset(paging.offset))
    return list(page), count(session, record_type, *conditions)


def count(
    session: Session, record_type: type[ListedRecord], *conditions: sa.ColumnElement[bool]
) -> int:
    query = sa.select(sa.func.count()).select_from(record_type).where(*conditions)
    return session.execute(query).scalar_one()


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.sqlite_file))
    url = sa.make_url(settings.database_url.get_secret_value())
    return url.set(drivername="postgresql+psycopg")
