"""Prometheus metrics. All API processes of one `serve` count into one folder of mapped files."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import prometheus_client as prometheus
import psutil
from prometheus_client import values

from foldstack.errors import ServiceError

_REQUEST_SECONDS = prometheus.Histogram(
    "foldstack_request_duration_seconds",
    "Time from a request's headers to the end of its response.",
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
    """Keep the metrics in files that all API processes share. Call this before counting."""
    # The data folder is avoided, since writing to a mapped file on a full disk kills the process.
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
