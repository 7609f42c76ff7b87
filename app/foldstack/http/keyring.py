"""Each API process's copy of the stored keys, so that a known key never waits for the database."""

import asyncio
import threading
import time

import sqlalchemy as sa

from foldstack.background import repeat
from foldstack.errors import Unavailable, explain
from foldstack.http.access import Caller, Role, digest, key_in
from foldstack.store.database import Database
from foldstack.store.records import KeyRecord

PREFIX = b"fsk_"  # It tells a stored key from one that was set in a variable.
REFRESH_SECONDS = 0.25
SPREAD_SECONDS = 3 * REFRESH_SECONDS  # Even a busy process has read the keys again by then.
_MIN_REFRESH_SECONDS = 0.02  # Wrong keys cannot make it ask the database more often.
_PATIENCE_SECONDS = 3

_KEYS = sa.select(KeyRecord.digest, KeyRecord.role, KeyRecord.id, KeyRecord.name)


class Keyring:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._callers: dict[bytes, Caller] = {}
        self._read_at = 0.0  # The copy holds every change from before this time.
        self._is_wanted = threading.Event()

    def keep_refreshing(self) -> None:
        repeat(self._refresh, _MIN_REFRESH_SECONDS)

    def refresh_soon(self) -> None:
        self._is_wanted.set()

    async def caller_of(self, headers: dict[bytes, bytes]) -> Caller | None:
        """Return None unless the request has a key in the form of a stored one."""
        key = (key_in(headers.get(b"authorization", b"")) or b"").strip()
        if not key.startswith(PREFIX):
            return None
        given, asked = digest(key), time.monotonic()
        # Another process may have made the key a moment ago.
        while (caller := self._callers.get(given)) is None:
            if self._read_at > asked and given not in self._callers:
                return Caller(Role.PUBLIC)
            if time.monotonic() > asked + _PATIENCE_SECONDS:
                raise Unavailable("The database is not answering, so this key cannot be checked.")
            self.refresh_soon()
            await asyncio.sleep(_MIN_REFRESH_SECONDS / 2)
        return caller

    def _refresh(self) -> None:
        self._is_wanted.clear()
        started = time.monotonic()
        try:
            with self._database.engine.connect() as connection:
                self._callers = {
                    bytes.fromhex(hashed): Caller(Role[role.upper()], {"id": key_id, "name": name})
                    for hashed, role, key_id, name in connection.execute(_KEYS)
                }
            self._read_at = started
        except Exception as error:  # The last copy serves while the database is unreachable.
            if explain(error) is None:
                raise
        self._is_wanted.wait(REFRESH_SECONDS)
