"""The client's methods for training: starting jobs, and waiting for them through restarts."""

import json
import time
from collections.abc import Iterator
from typing import Any

from rich.progress import TimeElapsedColumn

from foldstack.client.bodies import JobBody, ModelBody, PageBody, PreviewBody
from foldstack.client.connection import route
from foldstack.client.datasets import DatasetMethods
from foldstack.client.errors import JobFailed, Refused, Unreachable
from foldstack.client.progress import number, printable

RECONNECT_SECONDS = 60


class JobMethods(DatasetMethods):
    def train(self, data: Any, /, target: str, name: str | None = None, **fields: Any) -> ModelBody:
        """Train a model and wait for it. The fields are those of `POST /jobs`."""
        return self.wait(self.submit(data, target=target, name=name, **fields)["id"])

    def retrain(self, model: str, data: Any, /, **fields: Any) -> ModelBody:
        """Train a model's next version with the same settings, and wait for it."""
        return self.wait(self.submit_retraining(model, data, **fields)["id"])

    def submit(self, data: Any, /, **fields: Any) -> JobBody:
        """Start what `train` does, and return the job at once."""
        return self._start("/jobs", data, fields)

    def preview(self, data: Any, /, **fields: Any) -> PreviewBody:
        """Check what `train` would be asked, and say what it would find in the table."""
        with self.uploaded(data, keep=False) as dataset:
            return self.http.post("/jobs/preview", fields | {"dataset_id": dataset["id"]})

    def submit_retraining(self, model: str, data: Any, /, **fields: Any) -> JobBody:
        """Start what `retrain` does, and return the job at once."""
        found = self.http.get(route("models", model))  # A wrong name needs no upload.
        return self._start(route("models", found["id"], "retrain"), data, fields)

    def _start(self, path: str, data: Any, fields: dict[str, Any]) -> JobBody:
        with self.uploaded(data) as dataset:
            job: JobBody = self.http.post(path, fields | {"dataset_id": dataset["id"]})
        self._warn(job["warnings"])
        return job

    def jobs(
        self, status: str | None = None, limit: int = 100, offset: int = 0
    ) -> PageBody[JobBody]:
        return self.http.get("/jobs", status=status, limit=limit, offset=offset)

    def job(self, job_id: str) -> JobBody:
        return self.http.get(route("jobs", job_id))

    def cancel(self, job_id: str) -> JobBody:
        return self.http.post(route("jobs", job_id, "cancel"))

    def delete_job(self, job_id: str) -> None:
        """Delete a job that has ended. Its model keeps working."""
        self.http.delete(route("jobs", job_id))

    def wait(self, job_id: str) -> ModelBody:
        """Show a job's progress until it ends, and return its model."""
        job = self._follow(job_id)
        if job["model_id"] is None:
            ending = f"failed: {job['error']}" if job["error"] else "was cancelled."
            raise JobFailed(f"Job {job_id} {ending}")
        return self.http.get(route("models", job["model_id"]))

    def _follow(self, job_id: str) -> JobBody:
        self._display.note(f"Job {job_id}")
        with self._display.bar(TimeElapsedColumn()) as bar:
            task = bar.add_task("Waiting for a worker", total=1)
            for kind, data in self._events(job_id):
                if kind == "end":
                    return data
                doing = printable(data["message"])
                if member := data["member"]:
                    doing += f": {data['metric']} {number(member['score'])}"
                bar.update(task, completed=data["fraction"], description=doing)
        raise Unreachable(
            f"The service at {self.http.url} stopped answering; it keeps the job, so start it "
            f"again and run `foldstack watch {job_id}`."
        )

    def _events(self, job_id: str) -> Iterator[tuple[str, Any]]:
        """Yield events, reconnecting until the service has been unreachable for too long."""
        last, failures = "0", 0
        while failures < RECONNECT_SECONDS:
            try:
                for event in self.http.events(route("jobs", job_id, "events"), last):
                    last, failures = event.get("id", last), 0
                    yield event["event"], json.loads(event["data"])
            except (Unreachable, Refused) as error:
                if isinstance(error, Refused) and error.status < 500:
                    raise
            if not failures:
                self._display.note(
                    "The service is not answering; the job is kept, so waiting for it."
                )
            failures += 1
            time.sleep(1)
