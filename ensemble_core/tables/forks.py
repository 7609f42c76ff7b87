"""Refusing to use polars in a forked process, where it would wait for ever on its threads."""

import os
import time
from pathlib import Path

import polars as pl

from ensemble_core.errors import FoldstackError

_THREADS = Path("/proc/self/task")
_NAMING_SECONDS = 2.0
_started_in: int | None = None


def require_own_threads() -> None:
    """Raise if polars started its threads before a fork, which copies none of them."""
    global _started_in
    if _started_in is None and _has_threads():
        _started_in = os.getpid()
    if _started_in != os.getpid():
        raise FoldstackError(
            "Tables cannot be read or trained on in a process that was forked after polars had "
            'been used; start it with spawn, as in multiprocessing.get_context("spawn").'
        )


def _has_threads() -> bool:
    """The parent may have used polars without this library. Only Linux lists threads by name."""
    pl.thread_pool_size()  # This starts the threads, unless polars believes that they run.
    if not _THREADS.exists():
        return True
    deadline = time.monotonic() + _NAMING_SECONDS  # A new thread names itself when it first runs.
    while not any(map(_is_polars_worker, _THREADS.glob("*/comm"))):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)
    return True


def _is_polars_worker(name_file: Path) -> bool:
    try:
        return name_file.read_bytes().strip().removeprefix(b"polars-").isdigit()
    except OSError:  # The thread has ended.
        return False
