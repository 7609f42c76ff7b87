"""Waiting for a job, through restarts of the service, and showing how it ended."""

import json
import time
from collections.abc import Iterator
from typing import Any

from rich.progress import TimeElapsedColumn

from foldstack.cli import terminal, views
from foldstack.cli.client import Client, route
from foldstack.cli.errors import CommandError, Interrupted, Refused, Unreachable
from foldstack.cli.terminal import number, printable

RECONNECT_SECONDS = 60


def start(client: Client, path: str, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return client.post(path, request)
    except KeyboardInterrupt:
        raise Interrupted("Interrupted; `foldstack jobs` shows whether the job began.") from None


def report(client: Client, job: dict[str, Any], as_json: bool, detach: bool = False) -> None:
    """Print the job's model once there is one, or with `detach` only the job."""
    if detach:
        terminal.result(job, as_json, lambda _: terminal.say(job["id"]))
        return
    job = _wait(client, job["id"])
    if job["status"] != "succeeded":
        ending = f"failed: {job['error']}" if job["error"] else "was cancelled."
        raise CommandError(f"Job {job['id']} {ending}")
    terminal.result(client.get(route("models", job["model_id"])), as_json, views.model)


def _wait(client: Client, job_id: str) -> dict[str, Any]:
    resume = f"`foldstack watch {job_id}`"
    try:
        terminal.note(f"Job {job_id}")
        with terminal.bar(TimeElapsedColumn()) as bar:
            task = bar.add_task("Waiting for a worker", total=1)
            for kind, data in _events(client, job_id):
                if kind == "end":
                    return data
                doing = printable(data["message"])
                if member := data["member"]:
                    doing += f": {data['metric']} {number(member['score'])}"
                bar.update(task, completed=data["fraction"], description=doing)
    except KeyboardInterrupt:
        raise Interrupted(
            f"The job goes on; follow it with {resume}, or stop it with "
            f"`foldstack cancel {job_id}`."
        ) from None
    raise Unreachable(
        f"The service at {client.url} stopped answering; it keeps the job, so start it again and "
        f"run {resume}."
    )


def _events(client: Client, job_id: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield events, reconnecting until the service has been unreachable for too long."""
    last, failures = "0", 0
    while failures < RECONNECT_SECONDS:
        try:
            for event in client.events(route("jobs", job_id, "events"), last):
                last, failures = event.get("id", last), 0
                yield event["event"], json.loads(event["data"])
        except (Unreachable, Refused) as error:
            if isinstance(error, Refused) and error.status < 500:
                raise
        if not failures:
            terminal.note("The service is not answering; the job is kept, so waiting for it.")
        failures += 1
        time.sleep(1)
