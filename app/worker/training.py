"""One order, carried out in the child."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib

from app.worker.messages import News, Order
from ensemble_core import training
from ensemble_core.errors import FoldstackError, TrainingError
from ensemble_core.spec import Spec
from ensemble_core.tables import Table

warm = training.warm


def carry_out(order: Order, tell: Callable[[News], None]) -> News:
    try:
        with _cluster(order.dask_address):
            trained = training.train(
                Table.open(Path(order.table_file)),
                Spec.model_validate(order.spec),
                threads=order.threads,
                started=order.started,
                on_progress=lambda step: tell(News("progress", step.model_dump(mode="json"))),
            )
        trained.model.save(Path(order.model_file))
        trained.held_out().write_parquet(order.held_out_file)
        return News("done", trained.model.report.model_dump(mode="json"))
    except FoldstackError as error:
        return News("failed", str(error))
    except MemoryError:
        return News("failed", "The job ran out of memory; use fewer rows, columns or members.")
    except Exception as error:
        traceback.print_exc()
        return News("failed", f"Training failed with {type(error).__name__}: {error}")


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    """Send the member fits to a Dask scheduler, if there is one."""
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address)
    except OSError as error:
        raise TrainingError(f"The Dask scheduler at {address} does not answer.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield
