"""The supervisor starts the API processes and workers, restarts any that dies, and stops them."""

import logging
import os
import secrets
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

from ensemble_core.errors import FoldstackError
from foldstack.logs import configure_logging
from foldstack.settings import Settings
from foldstack.spawn import describe_exit, spawn

log = logging.getLogger(__name__)

_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
_STARTING_SECONDS = 60


class _Supervised:
    def __init__(self, module: str, descriptors: list[int]) -> None:
        self.module, self.descriptors = module, descriptors
        self.start()

    def start(self) -> None:
        self.process = spawn(self.module, self.descriptors)


def serve(settings: Settings) -> None:
    """Run the service. Children read the environment, so it must agree with `settings`."""
    listener = _listen(settings)
    if settings.api_key is None and (settings.predict_key or not settings.on_loopback):
        os.environ["FOLDSTACK_API_KEY"] = stored_api_key(settings)
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    address = f"http://{host}:{listener.getsockname()[1]}"
    print(f"Foldstack is starting at {address}, with its data in {settings.data_dir}", flush=True)
    _supervise(settings, settings.job_workers, listener)


def work(settings: Settings) -> None:
    print("A Foldstack worker is starting", flush=True)
    _supervise(settings, 1, None)


def _listen(settings: Settings) -> socket.socket:
    """The supervisor keeps the socket, so requests wait while an API process is replaced."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0].lower()
        raise FoldstackError(
            f"Cannot listen on {settings.host}:{settings.port} ({cause}); "
            "choose another --port or --host."
        ) from error


def stored_api_key(settings: Settings) -> str:
    """Return the key in the data folder, creating it on first use."""
    path = settings.key_file
    if not path.exists():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_name(f"api-key.{secrets.token_hex(4)}")
        draft.touch(mode=0o600)
        draft.write_text(secrets.token_urlsafe(32) + "\n")
        draft.replace(path)
    key = path.read_text().strip()
    if not key:
        raise FoldstackError(f"{path} is empty; delete it, and a new key will be made.")
    print(f"FOLDSTACK_API_KEY is not set, so the key is the one in {path}", file=sys.stderr)
    return key


def _supervise(settings: Settings, workers: int, listener: socket.socket | None) -> None:
    configure_logging(settings)
    signals = _signal_pipe()
    wake_reader, wake_writer = os.pipe()
    os.set_blocking(wake_writer, False)
    children = [_Supervised("foldstack.processes.worker", [wake_reader]) for _ in range(workers)]
    if listener:
        descriptors = [listener.fileno(), wake_writer]
        children += [
            _Supervised("foldstack.processes.api", descriptors) for _ in range(settings.workers)
        ]
    started = time.monotonic()
    try:
        while not _STOP_SIGNALS & set(os.read(signals, 256)):
            _restart_exited(children, signals, time.monotonic() - started < _STARTING_SECONDS)
    finally:
        if listener:
            listener.close()
        _stop(children, settings.drain_seconds + 3)
    _empty_write_ahead_log(settings)


def _empty_write_ahead_log(settings: Settings) -> None:
    """Checkpoint SQLite, so that after a clean stop a copy of its file holds every record."""
    if settings.database_url is None and settings.sqlite_file.exists():
        with suppress(sqlite3.Error), closing(sqlite3.connect(settings.sqlite_file)) as database:
            database.execute("PRAGMA fullfsync = ON")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _signal_pipe() -> int:
    """Return a descriptor from which to read the number of each signal as it arrives."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in (*_STOP_SIGNALS, signal.SIGCHLD):
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            signal.signal(number, lambda *_: None)
    return reader


def _restart_exited(children: list[_Supervised], signals: int, starting: bool) -> None:
    for child in children:
        code = child.process.poll()
        if code is None or select.select([signals], [], [], 0)[0]:
            continue  # It is alive, or a signal that may mean "stop" has yet to be read.
        if code > 0:  # The process has already logged the cause.
            if starting:
                raise SystemExit(code)
            time.sleep(1)  # The others keep serving while, say, the database comes back.
        log.warning("%s ended with %s, and starts again", child.module, describe_exit(code))
        child.start()


def _stop(children: list[_Supervised], seconds: float) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + seconds
    for child in children:
        try:
            child.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.process.kill()
            child.process.wait()
