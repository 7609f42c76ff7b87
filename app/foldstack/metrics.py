"""Prometheus metrics. All API processes of one `serve` count into one folder of mapped files."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import get_args

import prometheus_client as prometheus
import psutil
import sqlalchemy as sa
from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import multiprocess, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from foldstack.errors import ServiceError
from foldstack.services import Services, WithServices
from foldstack.store.records import JobRecord, JobStatus

router = APIRouter(tags=["operations"])

_REQUEST_SECONDS = prometheus.Histogram(
    "foldstack_request_duration_seconds",
    "Time from a request's headers to the end of its reply.",
    ["method", "route", "status"],
    buckets=(0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60),
    registry=None,
)
_ROWS = prometheus.Counter(
    "foldstack_predicted_rows", "Rows scored.", ["model", "version"], registry=None
)

# Finding a series by its labels takes longer than counting in it.
request_seconds = cache(_REQUEST_SECONDS.labels)
predicted_rows = cache(_ROWS.labels)


def share_between_processes() -> None:
    """Call before anything is counted."""
    # Not in the data folder: writing to a mapped file on a full disk kills the process.
    root = Path("/dev/shm" if os.access("/dev/shm", os.W_OK) else tempfile.gettempdir())
    prefix = f"foldstack-metrics-{os.getuid()}-"
    for earlier in root.glob(f"{prefix}*"):
        supervisor = earlier.name.removeprefix(prefix)
        if supervisor.isdecimal() and not psutil.pid_exists(int(supervisor)):
            shutil.rmtree(earlier, ignore_errors=True)
    folder = root / f"{prefix}{os.getppid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise ServiceError(f"{folder} belongs to another user; remove it.")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    values.ValueClass = values.MultiProcessValue()


class _Records(Collector):
    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        query = sa.select(JobRecord.status, sa.func.count()).group_by(JobRecord.status)
        with self._services.database.read() as session:
            counts = dict(session.execute(query).all())
        jobs = GaugeMetricFamily("foldstack_jobs", "Jobs on record.", labels=["status"])
        for status in get_args(JobStatus):
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        workers = len(self._services.live_workers())
        yield GaugeMetricFamily("foldstack_workers", "Training workers alive.", workers)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(services: WithServices) -> Response:
    """Requests and rows over all API processes of this machine, and jobs over all machines."""
    registry = prometheus.CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)
    registry.register(_Records(services))
    content = prometheus.generate_latest(registry)
    return Response(content, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)
