"""The commands' use of the client: connecting, and saying what an interruption left behind."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from foldstack.cli import terminal, views
from foldstack.cli.errors import CommandError, Interrupted
from foldstack.client.bodies import JobBody
from foldstack.client.client import Client


def connect() -> Client:
    return Client(on_warnings=terminal.warn)


@contextmanager
def _interruptible(message: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(message) from None


def starting() -> AbstractContextManager[None]:
    return _interruptible("Interrupted; `foldstack jobs` shows whether the job began.")


def writing(output: Path) -> AbstractContextManager[None]:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # SIGTERM must clean up too.
    return _interruptible(f"Interrupted; nothing was written to '{output}'.")


def report(client: Client, job: JobBody, as_json: bool, detach: bool = False) -> None:
    """Print the job's model once there is one, or with `detach` only the job."""
    if detach:
        terminal.result(job, as_json, lambda _: terminal.say(job["id"]))
        return
    with _interruptible(
        f"The job goes on; follow it with `foldstack watch {job['id']}`, or stop it with "
        f"`foldstack cancel {job['id']}`."
    ):
        model = client.wait(job["id"])
    terminal.result(model, as_json, views.model)
    # A script that asked for a release must not carry on as if it had one.
    if not model["live"] and any(each["code"] == "not_promoted" for each in model["warnings"]):
        raise CommandError("The model was trained, but did not go live.")
