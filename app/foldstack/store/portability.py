"""What makes the records behave alike on every system, database server and SQLite version."""

import sqlite3
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

_NEEDS_SQLITE_3_42 = "unixepoch('subsec') * 1000"
_MILLISECONDS_NOW = "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)"


# This listens to every pool in the process, since DBOS opens connections of its own.
@sa.event.listens_for(sa.Pool, "connect")
def _override_defaults(connection: Any, _: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA fullfsync = ON")  # On macOS, fsync stops at the drive's cache.
    else:
        from psycopg import IsolationLevel

        # At a stricter level, a writer would not see what was committed while it awaited the lock.
        connection.isolation_level = IsolationLevel.READ_COMMITTED


def rewrite_for_old_sqlite(connection: sa.Connection) -> None:
    """Replace the column defaults that DBOS writes under SQLite 3.42, which 3.40 cannot compute.

    This follows SQLite's procedure for a change that leaves the stored rows as they are.
    """
    run = connection.exec_driver_sql
    if not run("SELECT 1 FROM sqlite_master WHERE instr(sql, ?)", (_NEEDS_SQLITE_3_42,)).first():
        return
    version = run("PRAGMA schema_version").scalar_one()
    run("PRAGMA writable_schema = ON")
    # Apple's SQLite forbids the edit, which is then made wherever the folder is next opened.
    with suppress(sa.exc.OperationalError):
        replace = "UPDATE sqlite_master SET sql = replace(sql, ?, ?)"
        run(replace, (_NEEDS_SQLITE_3_42, _MILLISECONDS_NOW))
        run(f"PRAGMA schema_version = {version + 1}")
    run("PRAGMA writable_schema = RESET")
