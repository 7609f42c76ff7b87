"""One query that polls every job that a process's requests wait for, however many they are."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from fastapi.concurrency import run_in_threadpool

from foldstack.store.database import Database
from foldstack.store.outages import is_outage
from foldstack.store.records import UNFINISHED, JobEventRecord, JobRecord

log = logging.getLogger(__name__)

SHORTEST_PAUSE, LONGEST_PAUSE = 0.005, 0.2

_LAST_EVENT = sa.select(sa.func.max(JobEventRecord.id)).where(JobEventRecord.job_id == JobRecord.id)
_STATES = sa.select(JobRecord.id, JobRecord.status, _LAST_EVENT.scalar_subquery()).where(
    JobRecord.id.in_(sa.bindparam("ids", expanding=True))
)


class JobState(NamedTuple):
    has_ended: bool = False
    last_event: int = 0


@dataclass(eq=False)
class Subscription:
    job_id: str
    state: JobState = field(default_factory=JobState)
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    async def wait(self, seconds: float) -> None:
        """Return when the state changes, or when the time is up."""
        await _wait_and_clear(self.changed, seconds)


class JobPoller:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._subscriptions: set[Subscription] = set()
        self._polling: asyncio.Task[None] | None = None
        self._joined, self._joined_at = asyncio.Event(), 0.0

    @contextmanager
    def subscribe(self, job_id: str) -> Iterator[Subscription]:
        subscription = Subscription(job_id)
        self._subscriptions.add(subscription)
        self._joined_at = time.monotonic()
        self._joined.set()
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield subscription
        finally:
            self._subscriptions.remove(subscription)

    async def _poll(self) -> None:
        """Poll often at first, so that a short job is seen to end at once, and then less often."""
        while self._subscriptions:
            ids = list({each.job_id for each in self._subscriptions})
            states = await run_in_threadpool(self._read, ids)
            for each in self._subscriptions:
                if (state := states.get(each.job_id, each.state)) != each.state:
                    each.state = state
                    each.changed.set()
            pause = (time.monotonic() - self._joined_at) / 20
            await _wait_and_clear(self._joined, min(max(pause, SHORTEST_PAUSE), LONGEST_PAUSE))

    def _read(self, ids: list[str]) -> dict[str, JobState]:
        """Skip the ORM, since this query runs often while training needs the cores."""
        try:
            with self._database.engine.connect() as connection:
                rows = connection.execute(_STATES, {"ids": ids}).all()
        except Exception as error:
            if not is_outage(error):
                log.exception("The jobs could not be polled")
            return {}
        return {job: JobState(status not in UNFINISHED, last or 0) for job, status, last in rows}


async def _wait_and_clear(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()
