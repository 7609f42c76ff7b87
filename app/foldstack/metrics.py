"""Prometheus metrics. All API processes of one `serve` count into one folder of mapped files."""

import os
import secrets
import shutil
import tempfile
import threading
from functools import cache, partial
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
import psutil
from prometheus_client import Metric, multiprocess, values
from prometheus_client.mmap_dict import MmapedDict, mmap_key

from foldstack.background import repeat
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
    files = {
        kind: _CountsFile(folder / f"{kind}_{secrets.token_hex(8)}.db")
        for kind in ("counter", "histogram")
    }
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
    values.ValueClass = partial(_SharedValue, files)
    for file in files.values():
        repeat(file.restore, 1)


def collect_shared() -> list[Metric]:
    """Return the counts of every API process, or none while their folder is lost."""
    try:
        return list(multiprocess.MultiProcessCollector(None).collect())
    except (OSError, ValueError):
        return []


class _CountsFile:
    """One process's counts, in a mapped file that a cleaner of temporary files may remove.

    A removed file stays mapped, so counting never opens a file and cannot fail a request.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._totals: dict[str, float] = {}
        self._mapped = self._create()

    def add(self, key: str, amount: float) -> None:
        with self._lock:
            total = self._totals[key] = self._totals.get(key, 0.0) + amount
            self._mapped.write_value(key, total, 0.0)

    def restore(self) -> None:
        if not self._path.exists():
            mapped = self._create()
            with self._lock:
                for key, total in self._totals.items():
                    mapped.write_value(key, total, 0.0)
                self._mapped.close()
                self._mapped = mapped

    def _create(self) -> Any:
        folder = self._path.parent
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise ServiceError(f"{folder} belongs to another user; remove it.")
        return MmapedDict(self._path)


class _SharedValue:
    """The part of prometheus_client's value class that counters and histograms use."""

    def __init__(self, files: dict[str, _CountsFile], kind: str, *series: Any) -> None:
        self.inc = partial(files[kind].add, mmap_key(*series))
        self.inc(0.0)  # A histogram must list its empty buckets too.
