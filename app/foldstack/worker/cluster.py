"""Spreading a job's member fits over a Dask cluster. This needs the `dask` extra."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

import joblib
from distributed import Client, KilledWorker
from joblib._dask import DaskDistributedBackend

from ensemble_core.errors import TrainingError


class _Backend(DaskDistributedBackend):
    """joblib's own waits for ever on a task that the cluster, rather than the task, has failed."""

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future:
        def report_failure(future: Future) -> None:
            if error := future.exception():
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(report_failure)
        return future


@contextmanager
def spreading(address: str) -> Iterator[None]:
    try:
        with Client(address) as client, joblib.parallel_config(backend=_Backend(client=client)):
            yield
    except (OSError, CancelledError, KilledWorker) as error:
        raise TrainingError(
            f"The Dask cluster at {address} did not do the work ({type(error).__name__}); "
            "check that its scheduler and its workers are running."
        ) from error
