"""Prometheus metrics. All API processes of one `serve` count into one folder of mapped files."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import prometheus_client as prometheus
import psutil
from prometheus_client import Metric, multiprocess, values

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
    folder = _Folder(root / f"{prefix}{os.getppid()}")
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder.path)
    values.ValueClass = _lasting_value(folder)
    repeat(folder.restore, 1)


def collect_shared() -> list[Metric]:
    """Return the counts of every API process, or none while their folder is lost."""
    try:
        return list(multiprocess.MultiProcessCollector(None).collect())
    except (OSError, ValueError):
        return []


class _Folder:
    """The folder of mapped files, which a cleaner of temporary files may empty at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # prometheus_client opens new files whenever a process's label changes.
        self.label, self._losses = str(os.getpid()), 0
        self._own_files: set[Path] = set()
        self._make()

    def restore(self) -> bool:
        """Count from zero again if this process's files are lost. Return whether it can count."""
        try:
            self._make()
            present = set(self.path.glob(f"*_{self.label}.db"))
        except (OSError, ServiceError):
            return False
        if self._own_files - present:
            self._losses += 1
            self.label, present = f"{os.getpid()}-{self._losses}", set()
        self._own_files = present
        return True

    def _make(self) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        if self.path.lstat().st_uid != os.getuid():
            raise ServiceError(f"{self.path} belongs to another user; remove it.")


def _lasting_value(folder: _Folder) -> type:
    """Return prometheus_client's class of shared values, changed so that it fails no request."""
    shared: Any = values.MultiProcessValue(lambda: folder.label)

    class LastingValue(shared):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            if folder.restore():
                with suppress(OSError):
                    super().__init__(*arguments, **options)
                folder.restore()  # This notes the file, if it is new.

        def inc(self, amount: float) -> None:
            try:  # noqa: SIM105  (`suppress` would cost every request more.)
                super().inc(amount)
            except (OSError, ValueError, AttributeError):  # Its file is lost, closed or unmade.
                pass

    return LastingValue
