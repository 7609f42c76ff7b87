"""One attempt at one job: hand it to a child, watch over it, and publish what comes back."""

import logging
import time
from typing import Any

import sqlalchemy as sa

from ensemble_core.errors import TrainingError
from ensemble_core.report import Progress
from foldstack.errors import Conflict
from foldstack.models.registry import publish
from foldstack.services import Services
from foldstack.settings import MB
from foldstack.store.database import find
from foldstack.store.records import DatasetRecord, JobEventRecord, JobRecord, now
from foldstack.worker.children import Child, Children
from foldstack.worker.messages import News, Order
from foldstack.worker.starvation import Meter

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2  # how soon progress is recorded, and a cancellation noticed
MAX_INTERRUPTIONS = 10


class ChildDied(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


class Attempt:
    """Raises Conflict once the job is no longer its to run: cancelled, or taken over."""

    def __init__(self, services: Services, children: Children, worker_id: str, job_id: str):
        self._services, self._children = services, children
        self._worker_id, self._job_id = worker_id, job_id
        self._unsaved: list[dict[str, Any]] = []
        self._meter = Meter()

    def run(self, gives_way: bool) -> None:
        storage, settings = self._services.storage, self._services.settings
        with self._services.database.read() as session:
            job = self._unfinished(find(session, JobRecord, self._job_id))
            spec, dataset = job.spec, find(session, DatasetRecord, job.dataset_id)
        with storage.scratch() as model_file, storage.scratch() as held_out_file:
            with self._children.borrow(gives_way) as child:
                self._wait_until_ready(child)
                started = self._claim()
                order = Order(
                    spec=spec,
                    table_file=str(storage.local(dataset.table_key)),
                    model_file=str(model_file),
                    held_out_file=str(held_out_file),
                    started=started,
                    seconds_allowed=job.seconds_allowed,
                    threads=settings.job_threads,
                    dask_address=settings.dask_address,
                )
                child.send(order)
                report = self._watch(child, order)
            publish(self._services, self._job_id, report, model_file, held_out_file)

    def _wait_until_ready(self, child: Child) -> None:
        while not child.ready:
            self._hear(child)

    def _claim(self) -> float:
        with self._services.database.write() as session:
            job = self._unfinished(find(session, JobRecord, self._job_id))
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

    def _watch(self, child: Child, order: Order) -> dict[str, Any]:
        """The report, once the child is done."""
        last_tick = time.monotonic()
        while True:
            match self._hear(child):
                case News("progress", step):
                    if self._unsaved and not self._unsaved[-1]["member"]:
                        self._unsaved.pop()  # out of date before anyone saw it
                    self._unsaved.append(step)
                case News("failed", cause):
                    raise TrainingError(cause)
                case News("done", report):
                    self._save_progress()
                    return report
            if time.monotonic() - last_tick >= TICK_SECONDS:
                self._tick(child, order)
                last_tick = time.monotonic()

    def _hear(self, child: Child) -> News | None:
        news = child.news(TICK_SECONDS)
        if news and news.kind == "exited":
            raise ChildDied(news.body)
        # With Dask the child mostly waits, as it should.
        if not news and child.niceness and not self._services.settings.dask_address:
            self._meter.note(time.monotonic(), child.cpu_seconds())
        return news

    def _tick(self, child: Child, order: Order) -> None:
        self._enforce_limits(child, order)
        if child.has_grown():
            self._children.start_spare()  # this child will not be kept
        try:
            self._save_progress()
        except sa.exc.OperationalError as error:  # the training itself needs no database
            log.warning("Job %s cannot record its progress: %s", self._job_id, error.orig)

    def _enforce_limits(self, child: Child, order: Order) -> None:
        most_mb = self._services.settings.job_memory_mb
        if most_mb and child.memory() > most_mb * MB:
            raise TrainingError(
                f"The job needed more memory than the {most_mb:g} MB of FOLDSTACK_JOB_MEMORY_MB; "
                "use fewer rows, columns or members."
            )
        limit = order.seconds_allowed
        # Training keeps to the limit itself. This is for a step that cannot be cut short.
        if limit and time.time() - order.started > 1.5 * limit + 5:
            raise TrainingError(
                f"The job ran far past its time_limit of {limit:g} s and was stopped; "
                "raise the limit, or use fewer rows or quicker members."
            )

    def _save_progress(self) -> None:
        database = self._services.database
        with database.write() if self._unsaved else database.read() as session:
            job = self._unfinished(find(session, JobRecord, self._job_id))
            if job.worker_id != self._worker_id:
                raise Conflict("Another worker has taken the job over.")
            if self._unsaved:
                events = [{"job_id": job.id, "progress": step} for step in self._unsaved]
                session.connection().execute(sa.insert(JobEventRecord), events)
                latest = self._unsaved[-1]
                job.progress, job.message = latest["fraction"], latest["message"]
        self._unsaved.clear()

    @staticmethod
    def _unfinished(job: JobRecord) -> JobRecord:
        if job.finished:
            raise Conflict("The job has ended.")
        return job
