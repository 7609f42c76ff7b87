"""One pool of threads for compiled loops, sized to the cores that this process may use."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def available() -> int:
    """Count the usable cores, within any container limit."""
    return int(joblib.cpu_count())


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="foldstack")


# A forked child would inherit the pools without their threads, and wait on them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """Map `work` over the items, in order. `work` must itself run with one thread."""
    items = list(items)
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    return list(_pool(threads).map(work, items))


def blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (Its own BLAS must be loaded to be found.)

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager[object]:
    """Fits run side by side, and more threads inside each would only compete."""
    limit: AbstractContextManager[object] = _blas().limit(limits=1, user_api="blas")
    return limit
