"""Fitting a job's members on a Dask cluster. This needs the `dask` extra."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

import joblib
from distributed import Client, KilledWorker
from joblib._dask import DaskDistributedBackend

from ensemble_core.errors import TrainingError


class _DaskBackend(DaskDistributedBackend):
    """It reports failures of the cluster itself, on which joblib's backend would wait for ever."""

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future:
        def report_failure(future: Future) -> None:
            if error := future.exception():
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(report_failure)
        return future


@contextmanager
def dask_backend(address: str) -> Iterator[None]:
    try:
        with Client(address) as dask, joblib.parallel_config(backend=_DaskBackend(client=dask)):
            yield
    except (OSError, CancelledError, KilledWorker) as error:
        raise TrainingError(
            f"The Dask cluster at {address} did not do the work ({type(error).__name__}); "
            "check that its scheduler and its workers are running."
        ) from error
