"""From a reference to an open model without asking the database. `recalls` makes that safe."""

import time
from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from foldstack.background import repeat
from foldstack.models import recalls
from foldstack.models.cache import ModelCache, Served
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
        self._recalled: set[str] = set()

    async def get(self, reference: str) -> Served:
        lease, now = self._leases.get(reference), time.monotonic()
        if lease and now < lease.until and (served := self._cache.open.get(lease.model_id)):
            served.used_at = now
            return served
        return await run_in_threadpool(self._take_out, reference)

    def keep_renewing(self) -> None:
        repeat(self.renew, recalls.LEASE_SECONDS / 4)
        repeat(lambda: recalls.lift_abandoned(self._database), 60)

    def _take_out(self, reference: str) -> Served:
        # In this order: a change that the recalls do not show is at least a lease away.
        until = time.monotonic() + recalls.LEASE_SECONDS
        recalled = recalls.recalled(self._database)
        served = self._cache.fetch(reference)
        if recalled.isdisjoint((reference, served.id)):
            self._leases[reference] = _Lease(served.id, until)
        return served

    def renew(self) -> None:
        if not self._cache.open:
            return
        until = time.monotonic() + recalls.LEASE_SECONDS
        try:
            recalled = recalls.recalled(self._database)
        except OperationalError:
            return  # the leases run out, and requests then report the database
        now = time.monotonic()
        for reference, lease in self._leases.copy().items():
            # One that ran out may have missed a recall, so it is never revived.
            if now < lease.until and recalled.isdisjoint((reference, lease.model_id)):
                lease.until = until
            else:
                self._leases.pop(reference, None)
        for subject in self._recalled - recalled:
            self._cache.drop(subject)  # a deleted file takes up disk for as long as it is mapped
        self._recalled = recalled
