"""A short-lived cache from references to loaded models, so that predictions skip the database."""

import time
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from foldstack.background import repeat
from foldstack.models import invalidation
from foldstack.models.cache import LoadedModel, ModelCache
from foldstack.services import Services


@dataclass(slots=True)
class _Lease:
    model_id: str
    until: float


class Leases:
    def __init__(self, services: Services) -> None:
        self._database = services.database
        self._cache = ModelCache(services, services.settings.model_cache_mb)
        self._leases: dict[str, _Lease] = {}
        self._invalidated: set[str] = set()

    async def get(self, reference: str) -> LoadedModel:
        lease, now = self._leases.get(reference), time.monotonic()
        if lease and now < lease.until and (loaded := self._cache.open.get(lease.model_id)):
            loaded.used_at = now
            return loaded
        return await run_in_threadpool(self._acquire, reference)

    def keep_renewing(self) -> None:
        repeat(self.renew, invalidation.LEASE_SECONDS / 4)
        repeat(lambda: invalidation.clear_abandoned(self._database), 60)

    def _acquire(self, reference: str) -> LoadedModel:
        # The clock is read first, so any change that is not yet recorded comes after `until`.
        until = time.monotonic() + invalidation.LEASE_SECONDS
        invalidated = invalidation.invalidated(self._database)
        loaded = self._cache.fetch(reference)
        if invalidated.isdisjoint((reference, loaded.id)):
            self._leases[reference] = _Lease(loaded.id, until)
        return loaded

    def renew(self) -> None:
        if not self._cache.open:
            return
        until = time.monotonic() + invalidation.LEASE_SECONDS
        try:
            invalidated = invalidation.invalidated(self._database)
        except OperationalError:
            return  # The leases expire, and requests then report the database error.
        now = time.monotonic()
        for reference, lease in self._leases.copy().items():
            # An expired lease may have missed an invalidation, so it is never renewed.
            if now < lease.until and invalidated.isdisjoint((reference, lease.model_id)):
                lease.until = until
            else:
                self._leases.pop(reference, None)
        for subject in self._invalidated - invalidated:
            self._cache.drop(subject)  # A deleted file uses disk space while it is mapped.
        self._invalidated = invalidated
