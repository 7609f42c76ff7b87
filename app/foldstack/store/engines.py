"""Connections to SQLite or PostgreSQL on which no call waits longer than a deadline."""

import sqlite3
from functools import partial
from typing import Any

import pydantic_core
import sqlalchemy as sa

CONNECT_SECONDS = 5


def create_engine(url: sa.URL, seconds: float) -> sa.Engine:
    """A call that gets no answer within `seconds` raises OperationalError or TimeoutError."""
    is_sqlite = url.get_backend_name() == "sqlite"
    engine = sa.create_engine(
        url,
        connect_args={"timeout": seconds} if is_sqlite else {"connect_timeout": CONNECT_SECONDS},
        pool_pre_ping=not is_sqlite,
        pool_timeout=seconds,
        json_serializer=_to_json,
        json_deserializer=pydantic_core.from_json,
    )
    if is_sqlite:
        sa.event.listen(engine, "connect", _prepare_sqlite)
    else:
        sa.event.listen(engine, "do_connect", partial(_connect_to_postgresql, seconds))
    return engine


def _to_json(value: object) -> str:
    return pydantic_core.to_json(value, inf_nan_mode="null").decode()


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = FULL")


def _connect_to_postgresql(
    seconds: float, _dialect: object, _record: object, arguments: list, options: dict[str, Any]
) -> Any:
    import psycopg  # A service on SQLite never needs it.

    class ImpatientConnection(psycopg.Connection):
        """A frozen server enforces no timeout, and its kernel keeps the connection alive."""

        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
            try:
                return super().wait(gen, interval, seconds if timeout is None else timeout)
            except psycopg.OperationalError:
                if self.info.transaction_status == psycopg.pq.TransactionStatus.ACTIVE:
                    # The response is still pending, so the connection cannot be reused.
                    self.close()
                raise

    connection = ImpatientConnection.connect(*arguments, **options)
    # The server gives up first, or else each abandoned wait for a lock would keep a connection.
    connection.execute(f"SET statement_timeout = {int(seconds * 900)}")
    connection.commit()
    return connection
