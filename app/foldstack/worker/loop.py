"""A worker runs jobs from the queue one at a time, and takes over those of dead workers."""

import logging
import os
import signal
import threading
from queue import SimpleQueue

import sqlalchemy as sa
from dbos import DBOS

from ensemble_core.errors import TrainingError
from foldstack.background import repeat
from foldstack.errors import Conflict, explain
from foldstack.services import Services
from foldstack.spawn import describe_exit
from foldstack.store import heartbeat
from foldstack.store.outages import outlast
from foldstack.store.queue import APPLICATION, QUEUE, WORKFLOW, WORKFLOW_VERSION
from foldstack.store.records import JobRecord, new_id
from foldstack.worker.attempt import Attempt, ChildDied
from foldstack.worker.children import ChildPool
from foldstack.worker.monitors import Starved

log = logging.getLogger(__name__)

MAX_CHILD_DEATHS = 3
POLL_SECONDS = 0.5
# Existing databases hold this name, and DBOS refuses to resume a job whose step has another.
TRAIN_STEP = "Worker.start.<locals>.train"
# DBOS waits on its own connections for as long as they live, so a vanished server must end them.
KEEPALIVE = {
    "connect_args": {"keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000}
}


class Worker:
    def __init__(self, services: Services, children: ChildPool) -> None:
        self._services, self._children = services, children
        self._id = new_id()  # Two workers with one executor id would run a job twice.
        self._ended_jobs: SimpleQueue[str] = SimpleQueue()
        self._stopping = threading.Event()
        self._running = threading.Lock()
        self._unstarted: set[str] = set()
        timeout = services.settings.takeover_seconds
        self._heartbeat = heartbeat.Heartbeat(services.database, self._id, timeout)

    def run_until_terminated(self, wake_pipe: int) -> None:
        signals: SimpleQueue[int] = SimpleQueue()  # An Event is not safe in a signal handler.
        signal.signal(signal.SIGTERM, lambda number, _: signals.put(number))
        self._start(wake_pipe)
        signals.get()
        try:
            self._stop()
        finally:
            os._exit(0)  # A normal exit would wait for the workflow, which must stay pending.

    def _start(self, wake_pipe: int) -> None:
        # Given a handler, DBOS adds none of its own, and its lines join the service's log.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        DBOS(
            config={
                "name": APPLICATION,
                "system_database_url": self._services.queue.url,
                "application_version": WORKFLOW_VERSION,
                "executor_id": self._id,
                "db_engine_kwargs": {} if self._services.database.is_sqlite else KEEPALIVE,
                "run_migrations": False,
                "log_level": "WARNING",
                "notification_listener_polling_interval_sec": 3600,  # Jobs get no messages.
            }
        )

        # The step fails only if a job's failure cannot be recorded, and is then tried again.
        @DBOS.step(
            name=TRAIN_STEP,
            retries_allowed=True,
            interval_seconds=2,
            backoff_rate=1,
            max_attempts=10**6,
        )
        def train(job_id: str) -> None:
            with self._running:
                self._run(job_id)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)  # The job counts attempts.
        def run_job(job_id: str) -> None:
            train(job_id)
            self._ended_jobs.put(job_id)

        self._heartbeat.beat()
        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=POLL_SECONDS)
        interval = self._services.settings.takeover_seconds / 5
        repeat(self._heartbeat.beat, interval)
        repeat(self._take_over, interval)
        repeat(self._requeue_unstarted, 3 * interval)
        repeat(self._children.check_spare, 1)
        repeat(lambda: self._wake_on_submission(wake_pipe), 0)
        repeat(self._wake_after_job, 0)
        self._services.keep_sweeping()
        log.info("Worker %s is taking jobs", self._id)

    def _stop(self) -> None:
        """Return the running job to the queue, without counting that as an interruption."""
        self._stopping.set()
        self._children.close()
        with self._services.database.write() as session:
            session.execute(_requeue([self._id]).values(attempts=JobRecord.attempts - 1))
        heartbeat.leave(self._services.database, self._id)

    def _run(self, job_id: str) -> None:
        try:
            try:
                self._attempt(job_id, low_priority=True)
            except Starved:
                log.warning("Job %s got no time, and starts again at normal priority", job_id)
                self._attempt(job_id, low_priority=False)
            log.info("Job %s succeeded", job_id)
        except Conflict as reason:
            log.info("Job %s was dropped: %s", job_id, reason)
        except Exception as error:
            if not self._stopping.is_set():
                self._fail(job_id, error)
        if self._stopping.is_set():
            threading.Event().wait()  # Returning would tell DBOS that the job is finished.

    def _attempt(self, job_id: str, low_priority: bool) -> None:
        for _ in range(MAX_CHILD_DEATHS):
            try:
                return Attempt(self._services, self._children, self._id, job_id).run(low_priority)
            except ChildDied as death:
                if self._stopping.is_set():
                    raise
                [code] = death.args
                log.warning("Job %s lost its process to %s", job_id, describe_exit(code))
        hint = "it most likely ran out of memory" if code == -signal.SIGKILL else "see the log"
        raise TrainingError(
            f"The training process died {MAX_CHILD_DEATHS} times, with {describe_exit(code)}; "
            f"{hint}."
        )

    def _fail(self, job_id: str, error: Exception) -> None:
        known = explain(error)
        cause = str(known or f"The worker failed with {type(error).__name__}: {error}")
        log.warning("Job %s failed: %s", job_id, cause, exc_info=None if known else error)
        outlast(lambda: self._record_failure(job_id, cause))

    def _record_failure(self, job_id: str, cause: str) -> None:
        with self._services.database.write() as session:
            if (job := session.get(JobRecord, job_id)) is None:
                return  # It was cancelled, and then deleted.
            taken_over = job.status == "running" and job.worker_id != self._id
            if not (job.finished or taken_over):
                job.finish("failed", cause)

    def _take_over(self) -> None:
        # Jobs are read before heartbeats, since a worker's first heartbeat precedes its first job.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        holders = {workflow.executor_id for workflow in pending if workflow.executor_id}
        dead = list(self._heartbeat.dead(holders - {self._id}))
        if dead:
            log.warning("Taking over the jobs of %s", ", ".join(dead))
            with self._services.database.write() as session:
                session.execute(_requeue(dead))
            DBOS.recover_workflows(dead)
            DBOS.wake_queue(QUEUE)

    def _requeue_unstarted(self) -> None:
        """An outage can lose the result of the transaction in which DBOS gave this worker a job."""
        held = DBOS.list_workflows(
            status="PENDING", executor_id=self._id, load_input=False, load_output=False
        )
        unstarted = set() if self._running.locked() else {each.workflow_id for each in held}
        if unstarted & self._unstarted:
            DBOS.recover_workflows([self._id])
        self._unstarted = unstarted

    def _wake_on_submission(self, wake_pipe: int) -> None:
        if not os.read(wake_pipe, 4096):
            self._stopping.wait()  # Every process that could write to the pipe has ended.
        DBOS.wake_queue(QUEUE)

    def _wake_after_job(self) -> None:
        """Poll the queue as soon as DBOS has recorded a job's end, which frees this worker."""
        DBOS.retrieve_workflow(self._ended_jobs.get()).get_result(polling_interval_sec=0.005)
        DBOS.wake_queue(QUEUE)


def _requeue(worker_ids: list[str]) -> sa.Update:
    held = JobRecord.worker_id.in_(worker_ids) & (JobRecord.status == "running")
    return sa.update(JobRecord).where(held).values(status="queued", progress=0.0, message=None)
