"""The process that trains. It never uses the database, so it can be killed at any moment.

It reads requests on standard input and writes messages on standard output, one JSON object on
each line. Heavy imports wait until it is watching its input, so that it ends with its worker.
"""

import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Literal

from foldstack.spawn import gc_paused

PAUSE_SECONDS = 0.5  # A job that is already queued arrives within this time.


@dataclass(frozen=True)
class TrainingRequest:
    """What the worker asks the child to train, and where to write the results."""

    spec: dict[str, Any]
    table_file: str
    model_file: str
    held_out_file: str
    started: float
    seconds_allowed: float | None
    threads: int | None
    dask_address: str | None


@dataclass(frozen=True)
class ChildMessage:
    """An update from the child. Its body is a Progress, a Report, an error text or an exit code."""

    kind: Literal["ready", "progress", "done", "failed", "exited"]
    body: Any = None


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests: SimpleQueue[TrainingRequest] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests,), daemon=True).start()
    _lower_priority(int(sys.argv[1]))
    pipe = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Whatever a library prints goes to the log, not to the worker.
    lock = threading.Lock()

    def send(message: ChildMessage) -> None:
        with lock:
            pipe.write(json.dumps(vars(message)) + "\n")

    with gc_paused():
        _warm()
    send(ChildMessage("ready"))
    for request in _warming_between(requests):
        send(_train(request, send))


def _warming_between(requests: SimpleQueue[TrainingRequest]) -> Iterator[TrainingRequest]:
    """Yield each request, and compile the less usual loops while none is waiting."""
    from ensemble_core.training.warm_up import LATER_STEPS

    for step in LATER_STEPS:
        with suppress(Empty):
            while True:
                yield requests.get(timeout=PAUSE_SECONDS)
        step()
        if not requests.empty():  # The wait for that step is not taken from the job's time.
            yield replace(requests.get(), started=time.time())
    yield from iter(requests.get, None)


def _lower_priority(niceness: int) -> None:
    """Let predictions have the cores first, and be the first process killed if memory runs out."""
    os.nice(niceness)  # Linux applies it to this thread, and to those that it starts later.
    with suppress(OSError):  # Only Linux has this file.
        Path("/proc/self/oom_score_adj").write_text("1000")


def _read_requests(requests: SimpleQueue[TrainingRequest]) -> None:
    try:
        with os.fdopen(os.dup(sys.stdin.fileno())) as lines:
            for line in lines:
                requests.put(TrainingRequest(**json.loads(line)))
    finally:
        os._exit(0)  # The input closes only when the worker has ended.


def _warm() -> None:
    from ensemble_core.learners.boosting.library import why_unusable
    from ensemble_core.training.warm_up import warm_usual
    from foldstack.logs import write_line

    # LightGBM imports these if it can, for wrappers that Foldstack never calls. They would double
    # the time that a child takes to start.
    unused = [name for name in ("sklearn", "pandas") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    if reason := why_unusable():
        write_line("warning", {"message": f"{reason} Until then, jobs train without it."})
    for name in unused:
        del sys.modules[name]
    warm_usual()


def _train(request: TrainingRequest, send: Callable[[ChildMessage], None]) -> ChildMessage:
    from ensemble_core import training
    from ensemble_core.errors import FoldstackError
    from ensemble_core.spec import Spec
    from ensemble_core.tables import Table

    try:
        with ExitStack() as stack:
            if request.dask_address:
                from foldstack.worker.cluster import dask_backend

                stack.enter_context(dask_backend(request.dask_address))
            trained = training.train(
                Table.open(Path(request.table_file)),
                Spec.model_validate(request.spec),
                threads=request.threads,
                started=request.started,
                on_progress=lambda at: send(ChildMessage("progress", at.model_dump(mode="json"))),
            )
        trained.model.save(Path(request.model_file))
        trained.held_out().write_parquet(request.held_out_file, compression="lz4")
        return ChildMessage("done", trained.model.report.model_dump(mode="json"))
    except FoldstackError as error:
        cause = str(error)
    except MemoryError:
        cause = "The job ran out of memory; use fewer rows, columns or members."
    except Exception as error:
        traceback.print_exc()
        cause = f"Training failed with {type(error).__name__}: {error}"
    return ChildMessage("failed", cause)


if __name__ == "__main__":
    main()
