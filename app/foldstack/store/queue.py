"""The durable queue between the API and the workers: DBOS, in the same database as the records."""

import os
from contextlib import suppress

from dbos import DBOS, DBOSClient, EnqueueOptions
from sqlalchemy.orm import Session

from foldstack.store.database import Database
from foldstack.store.portability import rewrite_for_old_sqlite

APPLICATION = "foldstack"
QUEUE = "training"
WORKFLOW = "run_job"
# DBOS's default is a hash of the code, which would strand queued jobs at every upgrade.
WORKFLOW_VERSION = "1"


class JobQueue:
    def __init__(self, database: Database, wake_pipe: int | None) -> None:
        self.url = database.url.render_as_string(hide_password=False)
        self._client = DBOSClient(
            system_database_url=self.url, application_name=APPLICATION, lazy=True
        )
        self._database, self._wake_pipe = database, wake_pipe

    def migrate(self) -> None:
        DBOS.migrate(self.url)
        if self._database.is_sqlite:
            with self._database.write() as session:
                rewrite_for_old_sqlite(session.connection())

    def enqueue(self, session: Session, job_id: str) -> None:
        """Enqueue in the caller's transaction, so that a job is never recorded but not queued."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "queue_name": QUEUE,
            "workflow_id": job_id,
            "app_version": WORKFLOW_VERSION,
        }
        self._client.enqueue_in_transaction(session, options, job_id)

    def wake_workers(self) -> None:
        """Make this supervisor's workers poll the queue now, and not at their next interval."""
        if self._wake_pipe is not None:
            with suppress(BlockingIOError, BrokenPipeError):  # No worker is reading the pipe.
                os.write(self._wake_pipe, b".")
