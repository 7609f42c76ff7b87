"""One attempt at one job: send it to a child, record its progress, and publish the model."""

import logging
import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from ensemble_core.errors import TrainingError
from ensemble_core.report import Progress
from foldstack.errors import Conflict
from foldstack.models.registry import publish
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.database import find
from foldstack.store.records import DatasetRecord, JobEventRecord, JobRecord, now
from foldstack.worker.child import ChildMessage, TrainingRequest
from foldstack.worker.children import Child, ChildPool

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2  # Progress is saved, and a cancellation is noticed, this often.
MAX_INTERRUPTIONS = 10
MIN_CPU_SHARE = 0.1  # A job that gets less of one core than this is starved.
MIN_WINDOW_SECONDS = 3.0


class ChildDied(Exception):
    """The child exited during a job. The argument is its exit code."""


class Starved(Exception):
    """The machine is so busy that the job must run at normal priority to make progress."""


class CpuMonitor:
    """Measures in windows that grow with the job, so a brief load never costs hours of work."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._window: tuple[float, float] | None = None

    def check(self, clock: float, cpu_seconds: float | None) -> None:
        if self._began is None:
            self._began = clock
        if cpu_seconds is None:
            self._window = None
            return
        since, used = self._window = self._window or (clock, cpu_seconds)
        if clock - since >= max(MIN_WINDOW_SECONDS, (since - self._began) / 5):
            if cpu_seconds - used < MIN_CPU_SHARE * (clock - since):
                raise Starved
            self._window = clock, cpu_seconds


class Attempt:
    """`run` raises Conflict if the job is cancelled, or if another worker takes it over."""

    def __init__(self, services: Services, children: ChildPool, worker_id: str, job_id: str):
        self._services, self._children = services, children
        self._worker_id, self._job_id = worker_id, job_id
        self._unsaved: list[dict[str, Any]] = []
        self._cpu = CpuMonitor()

    def run(self, low_priority: bool) -> None:
        storage, settings = self._services.storage, self._services.settings
        with self._services.database.read() as session:
            job = self._unfinished_job(session)
            spec, dataset = job.spec, find(session, DatasetRecord, job.dataset_id)
        with storage.scratch() as model_file, storage.scratch() as held_out_file:
            with self._children.borrow(low_priority) as child:
                while not child.ready:
                    self._receive(child)
                started = self._claim()
                request = TrainingRequest(
                    spec=spec,
                    table_file=str(storage.local(dataset.table_key)),
                    model_file=str(model_file),
                    held_out_file=str(held_out_file),
                    started=started,
                    seconds_allowed=job.seconds_allowed,
                    threads=settings.job_threads,
                    dask_address=settings.dask_address,
                )
                child.send(request)
                report = self._watch(child, request)
            publish(self._services, self._job_id, report, model_file, held_out_file)

    def _claim(self) -> float:
        with self._services.database.write() as session:
            job = self._unfinished_job(session)
            if job.attempts >= MAX_INTERRUPTIONS:
                raise TrainingError(
                    f"The job was interrupted {job.attempts} times; if the worker keeps being "
                    "killed, give it more memory."
                )
            message = "Starting again after an interruption" if job.started_at else "Starting"
            first = Progress(fraction=0, message=message).model_dump()
            session.add(JobEventRecord(job_id=job.id, progress=first))
            job.status, job.worker_id, job.started_at = "running", self._worker_id, now()
            job.attempts, job.progress, job.message = job.attempts + 1, 0.0, message
        return job.started_at.timestamp()

    def _watch(self, child: Child, request: TrainingRequest) -> dict[str, Any]:
        """Record progress until the child is done, and return its report."""
        last_tick = time.monotonic()
        while True:
            match self._receive(child):
                case ChildMessage("progress", step):
                    if self._unsaved and not self._unsaved[-1]["member"]:
                        self._unsaved.pop()  # The new step makes this one out of date.
                    self._unsaved.append(step)
                case ChildMessage("failed", cause):
                    raise TrainingError(cause)
                case ChildMessage("done", report):
                    self._save_progress()
                    return report
            if time.monotonic() - last_tick >= TICK_SECONDS:
                self._tick(child, request)
                last_tick = time.monotonic()

    def _receive(self, child: Child) -> ChildMessage | None:
        message = child.receive(TICK_SECONDS)
        if message and message.kind == "exited":
            raise ChildDied(message.body)
        # With Dask the child mostly waits, so low CPU use does not mean that it is starved.
        if not message and child.niceness and not self._services.settings.dask_address:
            self._cpu.check(time.monotonic(), child.cpu_seconds())
        return message

    def _tick(self, child: Child, request: TrainingRequest) -> None:
        self._enforce_limits(child, request)
        if child.has_grown():
            self._children.start_spare()  # This child will not be reused.
        try:
            self._save_progress()
        except sa.exc.OperationalError as error:  # Training can go on without the database.
            log.warning("Job %s cannot record its progress: %s", self._job_id, error.orig)

    def _enforce_limits(self, child: Child, request: TrainingRequest) -> None:
        limit_mb = self._services.settings.job_memory_mb
        if limit_mb and child.memory() > limit_mb * MB:
            raise TrainingError(
                f"The job needed more memory than the {limit_mb:g} MB of FOLDSTACK_JOB_MEMORY_MB; "
                "use fewer rows, columns or members."
            )
        limit = request.seconds_allowed
        # Training keeps to the limit itself. This is for a step that cannot be cut short.
        if limit and time.time() - request.started > 1.5 * limit + 5:
            raise TrainingError(
                f"The job ran far past its time_limit of {limit:g} s and was stopped; "
                "raise the limit, or use fewer rows or quicker members."
            )

    def _save_progress(self) -> None:
        database = self._services.database
        with database.write() if self._unsaved else database.read() as session:
            job = self._unfinished_job(session)
            if job.worker_id != self._worker_id:
                raise Conflict("Another worker has taken the job over.")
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
