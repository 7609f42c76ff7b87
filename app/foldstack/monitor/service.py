"""The monitor's background work in an API process."""

import threading
from contextlib import suppress

from sqlalchemy import exc

from foldstack.background import repeat
from foldstack.errors import Unavailable
from foldstack.monitor import writer
from foldstack.monitor.recorder import DRAIN_SECONDS, Recorder
from foldstack.monitor.spool import Spool
from foldstack.services import Services

LAST_WRITE_SECONDS = 2
SWEEP_SECONDS = 2  # An abandoned file's drafts can be as large as the file.

_OUTAGES = (exc.OperationalError, exc.TimeoutError, Unavailable)


class Monitor:
    def __init__(self, services: Services) -> None:
        self._services, self._spool = services, Spool(services.settings)
        self._writer = writer.Writer(services, self._spool)
        self.recorder = Recorder(self._spool)

    def start(self) -> None:
        # Each task has its own thread, so that a database that hangs does not hold up the drain.
        repeat(self.recorder.drain, DRAIN_SECONDS)
        repeat(self._writer.write_or_wait, writer.WRITE_SECONDS)
        repeat(lambda: self._spool.sweep(self._services.settings.sweep_seconds), SWEEP_SECONDS)
        kept_seconds = self._services.settings.keep_rows_days * 86_400
        repeat(self._tidy, min(600, max(1, kept_seconds / 4)))

    def stop(self) -> None:
        """Save the last rows. The database gets a moment too, as a container's disk may go."""
        self.recorder.drain()
        last = threading.Thread(target=self._catch_up_if_possible, daemon=True)
        last.start()
        last.join(LAST_WRITE_SECONDS)

    def catch_up(self) -> None:
        """Write what this process has served, and all of this machine's spool. This blocks."""
        self.recorder.drain()
        self._writer.catch_up()

    def _catch_up_if_possible(self) -> None:
        with suppress(*_OUTAGES):
            self._writer.catch_up()

    def _tidy(self) -> None:
        with suppress(*_OUTAGES):
            writer.delete_expired(self._services)
