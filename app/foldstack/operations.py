"""The endpoints for liveness, readiness and Prometheus metrics."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal, get_args

import prometheus_client as prometheus
import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field

from foldstack.errors import Unavailable
from foldstack.http.access import Role
from foldstack.http.problems import problems
from foldstack.http.routing import Policy, PolicyRoute, WithServices
from foldstack.metrics import collect_shared
from foldstack.monitor.reports import drift_gauges
from foldstack.predictions.v2.schemas import ServerLive, ServerReady
from foldstack.services import Services
from foldstack.store.folders import require_writable
from foldstack.store.records import JobRecord, JobStatus
from foldstack.store.storage import no_such_place

log = logging.getLogger(__name__)

router = APIRouter(tags=["operations"], route_class=PolicyRoute)

DATABASE_METRICS_SECONDS = 2


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    workers: int = Field(description="The number of live workers. With none, jobs stay queued.")


@router.get("/health")
@Policy(Role.PUBLIC, log_level=logging.DEBUG)
async def health() -> Health:
    """Return 200 while this process can serve requests. Nothing else is checked."""
    return Health()


@router.get("/ready", responses=problems(503))
@Policy(Role.PUBLIC, log_level=logging.DEBUG)
def ready(request: Request, services: WithServices) -> Readiness:
    """Return 200 only if the database and the file store answer, and files can be written."""
    try:
        require_writable(services.settings.data_dir, services.storage.scratch_folder)
        services.storage.check()
    except FileNotFoundError as error:
        raise no_such_place() from error
    except Unavailable as error:
        if request.scope["role"] >= Role.READ:
            raise
        log.warning("The service is not ready: %s", error)  # It may name a path or a host.
        raise Unavailable("The data folder or the file store cannot be used.") from error
    return Readiness(workers=len(services.live_workers()))


@router.get("/v2/health/live")
@Policy(Role.PUBLIC, log_level=logging.DEBUG)
async def server_live() -> ServerLive:
    """Report liveness in the form of the Open Inference Protocol."""
    return ServerLive()


@router.get("/v2/health/ready", responses=problems(503))
@Policy(Role.PUBLIC, log_level=logging.DEBUG)
def server_ready(request: Request, services: WithServices) -> ServerReady:
    """Report readiness in the form of the Open Inference Protocol."""
    ready(request, services)
    return ServerReady()


def _database_metrics(services: Services) -> list[Metric]:
    query = sa.select(JobRecord.status, sa.func.count()).group_by(JobRecord.status)
    with services.database.read() as session:
        counts = dict(session.execute(query).all())
    jobs = GaugeMetricFamily("foldstack_jobs", "Jobs on record.", labels=["status"])
    for status in get_args(JobStatus):
        jobs.add_metric([status], counts.get(status, 0))
    workers = len(services.live_workers())
    return [jobs, GaugeMetricFamily("foldstack_workers", "Training workers alive.", workers)]


class _Collector(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> list[Metric]:
        """Leave out what needs the database, if waiting for it would lose the whole scrape."""
        thread = ThreadPoolExecutor(1)
        reading = thread.submit(_database_metrics, self._services)
        drift = thread.submit(drift_gauges, self._services)
        thread.shutdown(wait=False)
        recorded = []
        with suppress(TimeoutError, sa.exc.OperationalError, sa.exc.TimeoutError):
            recorded = reading.result(DATABASE_METRICS_SECONDS)
            recorded += drift.result(DATABASE_METRICS_SECONDS)
        up = GaugeMetricFamily("foldstack_database_up", "1 if it answered.", int(bool(recorded)))
        return [*collect_shared(), *recorded, up]


@router.get("/metrics", response_class=PlainTextResponse)
@Policy(Role.READ, log_level=logging.DEBUG)
def metrics(services: WithServices) -> Response:
    """Count the requests and rows of this machine's API processes, and the jobs of all machines."""
    content = prometheus.generate_latest(_Collector(services))
    return Response(content, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)
