"""A cache from references to models, so that predictions skip the database and outlive it.

A lease is trusted until it expires, as `invalidation` explains. An expired one is kept, because it
is the last known answer for as long as the database cannot be reached.
"""

import asyncio
import math
import time
from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa
from fastapi.concurrency import run_in_threadpool

from foldstack.background import repeat
from foldstack.errors import NotFound
from foldstack.models import invalidation, registry
from foldstack.models.cache import LoadedModel, ModelCache
from foldstack.models.invalidation import RENEW_SECONDS
from foldstack.services import Services
from foldstack.store.database import Database
from foldstack.store.outages import is_outage
from foldstack.store.records import ModelRecord, NameRecord

# A database that is silent for this long counts as unreachable. It gets longer while a reference is
# known to be changing, so that a slow database cannot make a promotion break its promise.
PATIENCE_SECONDS = 0.8
PATIENCE_WHILE_CHANGING = 2.0
UNUSED_SECONDS = 3600


@dataclass(slots=True)
class _Lease:
    record: ModelRecord
    until: float
    is_changing: bool
    used_at: float = field(default_factory=time.monotonic)


class Leases:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._database = Database(services.settings)  # Renewals never queue behind requests.
        self._cache = ModelCache(services, services.settings.model_cache_mb)
        self._leases: dict[str, _Lease] = {}
        self._silent_seconds = 0.0

    async def get(self, reference: str) -> LoadedModel:
        record = await self.resolve(reference)
        if loaded := self._cache.open.get(record.id):
            loaded.used_at = time.monotonic()
            return loaded
        return await run_in_threadpool(self._cache.fetch, record)

    async def resolve(self, reference: str) -> ModelRecord:
        """Find the version that a reference means, without loading it."""
        lease, now = self._leases.get(reference), time.monotonic()
        if lease is None:
            return await run_in_threadpool(self._acquire, reference)
        lease.used_at = now
        if now < lease.until or self._is_unreachable(lease):
            return lease.record
        asking = asyncio.create_task(run_in_threadpool(self._acquire_if_possible, reference))
        asking.add_done_callback(lambda task: task.cancelled() or task.exception())
        while not (asking.done() or self._is_unreachable(lease)):
            await asyncio.wait([asking], timeout=RENEW_SECONDS / 2)
        found = asking.result() if asking.done() else None
        return found or self._leases.get(reference, lease).record

    def keep_renewing(self) -> None:
        repeat(self.renew, RENEW_SECONDS)
        repeat(self._count_silence, RENEW_SECONDS)
        repeat(self._forget_unused, 60)
        repeat(lambda: invalidation.clear_abandoned(self._services.database), 60)

    def renew(self) -> None:
        try:
            if self._leases:
                self._renew()
            self._silent_seconds = 0.0
        except sa.exc.SQLAlchemyError as error:
            if not is_outage(error):
                raise
            self._silent_seconds = math.inf

    def _count_silence(self) -> None:
        """Count ticks and not clock time, since a pause here says nothing about the database."""
        self._silent_seconds += RENEW_SECONDS

    def _is_unreachable(self, lease: _Lease) -> bool:
        patience = PATIENCE_WHILE_CHANGING if lease.is_changing else PATIENCE_SECONDS
        return self._silent_seconds > patience

    def _acquire(self, reference: str) -> ModelRecord:
        # The clock is read first, so any change that is not yet recorded comes after `until`.
        until = time.monotonic() + invalidation.LEASE_SECONDS
        database = self._services.database
        invalidated = invalidation.invalidated(database)
        try:
            record = registry.get(self._services, reference)
        except NotFound:
            self._forget(reference)
            raise
        self._grant(_references(database, [record]), until, invalidated)
        return record

    def _acquire_if_possible(self, reference: str) -> ModelRecord | None:
        try:
            return self._acquire(reference)
        except sa.exc.SQLAlchemyError as error:
            if not is_outage(error):
                raise
            return None

    def _renew(self) -> None:
        until = time.monotonic() + invalidation.LEASE_SECONDS
        invalidated = invalidation.invalidated(self._database)
        now, lapsed = time.monotonic(), {}
        for reference, lease in self._leases.copy().items():
            # An expired lease may have missed an invalidation, so it is looked up again.
            if now < lease.until and invalidated.isdisjoint((reference, lease.record.id)):
                lease.until = until
            else:
                lease.is_changing |= not invalidated.isdisjoint((reference, lease.record.id))
                lapsed[reference] = lease.record
        if lapsed:
            found = _references(self._database, lapsed.values())
            self._grant(found, until, invalidated)
            for reference in lapsed.keys() - found.keys():
                self._forget(reference)

    def _grant(self, found: dict[str, ModelRecord], until: float, invalidated: set[str]) -> None:
        for reference, record in found.items():
            is_changing = not invalidated.isdisjoint((reference, record.id))
            self._leases[reference] = _Lease(record, 0.0 if is_changing else until, is_changing)

    def _forget(self, reference: str) -> None:
        """Forget a reference that names nothing now. If it is an id, its model was deleted."""
        lease = self._leases.pop(reference, None)
        if lease and lease.record.id == reference:
            self._cache.drop(reference)  # A deleted file uses disk space while it is mapped.
            self._services.storage.drop_copy(lease.record.model_key)

    def _forget_unused(self) -> None:
        leases, opened = self._leases.copy(), self._cache.open.copy().values()
        recently = time.monotonic() - UNUSED_SECONDS
        wanted = {lease.record.id for lease in leases.values() if lease.used_at > recently}
        wanted |= {each.id for each in opened} | {each.name for each in opened}
        for reference, lease in leases.items():
            if wanted.isdisjoint((reference, lease.record.id)):
                self._leases.pop(reference, None)


def _references(database: Database, records: Collection[ModelRecord]) -> dict[str, ModelRecord]:
    """Look up these versions and the live ones of their names, under every reference to each."""
    is_live = ModelRecord.version == NameRecord.live_version
    wanted = ModelRecord.id.in_({record.id for record in records}) | is_live
    query = sa.select(ModelRecord, is_live).join(NameRecord)
    query = query.where(ModelRecord.name.in_({record.name for record in records}), wanted)
    found = {}
    with database.read() as session:
        for record, live in session.execute(query):
            found[record.id] = found[f"{record.name}@{record.version}"] = record
            if live:
                found[record.name] = record
    return found
