"""One attempt at one job: send it to a child, record its progress, and publish the model."""

import logging
import shutil
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from ensemble_core import awake
from ensemble_core.errors import TrainingError
from foldstack.errors import Conflict, explain
from foldstack.models.registry import publish
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.database import find
from foldstack.store.outages import outlast
from foldstack.store.records import DatasetRecord, JobEventRecord, JobRecord, now
from foldstack.worker.child import ChildMessage, TrainingRequest
from foldstack.worker.children import Child, ChildPool
from foldstack.worker.monitors import CpuMonitor, StuckMonitor

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2  # Progress is saved, and a cancellation is noticed, this often.
MAX_INTERRUPTIONS = 10


class ChildDied(Exception):
    """The child exited during a job. The argument is its exit code."""


class TakenOver(Conflict):
    """Another worker holds the job now."""


class Attempt:
    """`run` raises Conflict if the job is cancelled, or if another worker takes it over."""

    def __init__(self, services: Services, children: ChildPool, worker_id: str, job_id: str):
        self._services, self._children = services, children
        self._worker_id, self._job_id = worker_id, job_id
        self._unsaved: list[dict[str, Any]] = []
        self._cpu = CpuMonitor()
        self._claimed_at: datetime | None = None

    @awake.skipping_sleep()
    def run(self, low_priority: bool) -> None:
        storage, settings = self._services.storage, self._services.settings
        job, table_file = outlast(self._fetch)
        with storage.scratch() as model_file, storage.scratch() as held_out_file:
            with self._children.borrow(low_priority) as child:
                while not child.ready:
                    self._receive(child)
                outlast(self._claim)
                request = TrainingRequest(
                    spec=job.spec,
                    table_file=str(table_file),
                    model_file=str(model_file),
                    held_out_file=str(held_out_file),
                    started=time.time(),
                    seconds_allowed=job.seconds_allowed,
                    threads=settings.job_threads,
                    dask_address=settings.dask_address,
                )
                child.send(request)
                report = self._watch(child, request)
            self._publish(report, model_file, held_out_file)

    def _fetch(self) -> tuple[JobRecord, Path]:
        """Return the job with its spec, and its table on this machine."""
        with self._services.database.read() as session:
            job = self._unfinished_job(session)
            session.refresh(job, ["spec"])
            dataset = find(session, DatasetRecord, job.dataset_id)
        return job, self._services.storage.local(dataset.table_key)

    def _claim(self) -> None:
        with self._services.database.write() as session:
            job = self._unfinished_job(session)
            if self._claimed_at and job.started_at == self._claimed_at:
                return  # An earlier try was committed, though its response was lost.
            if job.attempts >= MAX_INTERRUPTIONS:
                raise TrainingError(
                    f"The job was interrupted {job.attempts} times; if the worker keeps being "
                    "killed, give it more memory."
                )
            message = "Starting again after an interruption" if job.started_at else "Starting"
            first = {"fraction": 0.0, "message": message, "member": None, "metric": None}
            session.add(JobEventRecord(job_id=job.id, progress=first))
            job.started_at = self._claimed_at = now()
            job.status, job.worker_id = "running", self._worker_id
            job.attempts, job.progress, job.message = job.attempts + 1, 0.0, message

    def _publish(self, report: dict[str, Any], model_file: Path, held_out_file: Path) -> None:
        """Publish through any outage, and even if another worker has begun the job again."""
        # A try that fails may have moved the files away, but an open file can still be read.
        with model_file.open("rb") as model, held_out_file.open("rb") as held_out:

            def try_once() -> None:
                with suppress(TakenOver):
                    self._save_progress()
                for file, path in ((model, model_file), (held_out, held_out_file)):
                    if not path.exists():
                        file.seek(0)
                        with path.open("wb") as copy:
                            shutil.copyfileobj(file, copy)
                publish(self._services, self._job_id, report, model_file, held_out_file)

            outlast(try_once)

    def _watch(self, child: Child, request: TrainingRequest) -> dict[str, Any]:
        """Record progress until the child is done, and return its report."""
        last_tick = time.monotonic()
        stuck = StuckMonitor(awake.now(), request.seconds_allowed)
        while True:
            match self._receive(child):
                case ChildMessage("progress", step):
                    if self._unsaved and not self._unsaved[-1]["member"]:
                        self._unsaved.pop()  # The new step makes this one out of date.
                    self._unsaved.append(step)
                    stuck.heard_at = awake.now()
                case ChildMessage("failed", cause):
                    raise TrainingError(cause)
                case ChildMessage("done", report):
                    return report
                case None:
                    # With Dask the child mostly waits, so only its silence says anything.
                    used = time.monotonic() if request.dask_address else child.cpu_seconds()
                    stuck.check(awake.now(), used)
            if time.monotonic() - last_tick >= TICK_SECONDS:
                self._tick(child)
                last_tick = time.monotonic()

    def _receive(self, child: Child) -> ChildMessage | None:
        message = child.receive(TICK_SECONDS)
        if message and message.kind == "exited":
            raise ChildDied(message.body)
        # With Dask the child mostly waits, so low CPU use does not mean that it is starved.
        if not message and child.niceness and not self._services.settings.dask_address:
            self._cpu.check(awake.now(), child.cpu_seconds())
        return message

    def _tick(self, child: Child) -> None:
        self._enforce_memory_limit(child)
        if child.has_grown():
            self._children.start_spare()  # This child will not be reused.
        try:
            self._save_progress()
        except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
            # Training can go on without the database.
            log.warning("Job %s cannot record its progress: %s", self._job_id, explain(error))

    def _enforce_memory_limit(self, child: Child) -> None:
        limit_mb = self._services.settings.job_memory_mb
        if limit_mb and child.memory() > limit_mb * MB:
            raise TrainingError(
                f"The job needed more memory than the {limit_mb:g} MB of FOLDSTACK_JOB_MEMORY_MB; "
                "use fewer rows, columns or members."
            )

    def _save_progress(self) -> None:
        database = self._services.database
        with database.write() if self._unsaved else database.read() as session:
            job = self._unfinished_job(session)
            if job.worker_id != self._worker_id:
                raise TakenOver("Another worker has taken the job over.")
            if self._unsaved:
                events = [{"job_id": job.id, "progress": step} for step in self._unsaved]
                session.connection().execute(sa.insert(JobEventRecord), events)
                latest = self._unsaved[-1]
                job.progress, job.message = latest["fraction"], latest["message"]
        self._unsaved.clear()

    def _unfinished_job(self, session: Session) -> JobRecord:
        job = session.get(JobRecord, self._job_id)  # A cancelled job may have been deleted.
        if job is None or job.finished:
            raise Conflict("The job has ended.")
        return job
