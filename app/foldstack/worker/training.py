"""One order, carried out in the child."""

import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from ensemble_core import training
from ensemble_core.errors import FoldstackError
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from foldstack.worker.messages import News, Order


def warm() -> None:
    # LightGBM imports these if it can, for wrappers that Foldstack never calls. They would double
    # the time that a child takes to start.
    unused = [name for name in ("sklearn", "pandas") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    import lightgbm  # noqa: F401

    for name in unused:
        del sys.modules[name]
    training.warm()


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
        trained.held_out().write_parquet(order.held_out_file, compression="lz4")
        return News("done", trained.model.report.model_dump(mode="json"))
    except FoldstackError as error:
        return News("failed", str(error))
    except MemoryError:
        return News("failed", "The job ran out of memory; use fewer rows, columns or members.")
    except Exception as error:
        traceback.print_exc()
        return News("failed", f"Training failed with {type(error).__name__}: {error}")


def _cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from foldstack.worker.cluster import spreading

    return spreading(address)
