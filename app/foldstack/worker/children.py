"""The worker's pool of child processes. A spare waits for the next job, for a while."""

import json
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

import psutil

from foldstack.settings import MB
from foldstack.spawn import spawn
from foldstack.worker.child import ChildMessage, TrainingRequest

# Only exiting gives memory back for certain, but a new child spends seconds on imports.
MAX_MEMORY_GROWTH = 300 * MB


class Child:
    def __init__(self, niceness: int) -> None:
        self.niceness = niceness
        self._process = spawn(
            "foldstack.worker.child", stdout=subprocess.PIPE, arguments=[niceness]
        )
        self._usage = psutil.Process(self._process.pid)
        self._messages: SimpleQueue[ChildMessage] = SimpleQueue()
        self._memory_when_ready: int | None = None
        self.busy = False
        threading.Thread(target=self._read_messages, daemon=True).start()

    @property
    def ready(self) -> bool:
        return self._memory_when_ready is not None

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def memory(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return self._usage.memory_info().rss
        return 0

    def cpu_seconds(self) -> float | None:
        """Return the CPU time used so far, or None if the process is suspended or has ended."""
        with suppress(psutil.NoSuchProcess):
            if self._usage.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                times = self._usage.cpu_times()
                return times.user + times.system
        return None

    def has_grown(self) -> bool:
        start = self._memory_when_ready
        return start is not None and self.memory() - start > MAX_MEMORY_GROWTH

    def send(self, request: TrainingRequest) -> None:
        assert self._process.stdin
        self.busy = True
        with suppress(BrokenPipeError):  # `receive` will report that it has exited.
            self._process.stdin.write(json.dumps(vars(request)).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> ChildMessage | None:
        try:
            message = self._messages.get(timeout=seconds)
        except Empty:
            return None
        self.busy &= message.kind != "done"
        return message

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _read_messages(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):  # Otherwise it was killed while writing the line.
                    message = ChildMessage(**json.loads(line))
                    if message.kind == "ready":
                        self._memory_when_ready = self.memory()
                    self._messages.put(message)
        self._messages.put(ChildMessage("exited", self._process.wait()))


class ChildPool:
    def __init__(self, niceness: int, idle_seconds: float) -> None:
        self._niceness, self._idle_seconds = niceness, idle_seconds
        self._needed_at = time.monotonic()
        self._lock = threading.Lock()
        self._spare: Child | None = Child(niceness)
        self._lent: Child | None = None
        self._closed = False

    @contextmanager
    def borrow(self, low_priority: bool) -> Iterator[Child]:
        """Lend a child for one job. It is reused only if it succeeds and has not grown much."""
        self.start_spare()
        with self._lock:
            if low_priority:
                child, self._spare = self._spare, None
            else:
                child = Child(niceness=0)  # The spare's priority cannot be raised again.
            self._lent = child
        assert child
        try:
            yield child
        finally:
            with self._lock:
                if low_priority and not (self._spare or child.busy or child.has_grown()):
                    self._spare = child
                self._lent = None
            if self._spare is not child:
                child.kill()
            self.start_spare()

    def start_spare(self) -> None:
        with self._lock:
            self._needed_at = time.monotonic()
            if not self._closed and (self._spare is None or self._spare.exit_code is not None):
                self._spare = Child(self._niceness)

    def check_spare(self) -> None:
        """End a spare that no job has needed, and replace one that a signal killed."""
        with self._lock:
            spare = self._spare
            is_idle = not self._lent and time.monotonic() - self._needed_at > self._idle_seconds
            if spare and spare.ready and is_idle:
                self._spare = None
                spare.kill()
                return
        if spare and (spare.exit_code or 0) < 0:  # One that failed by itself would fail again.
            self.start_spare()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in filter(None, (self._spare, self._lent)):
                child.kill()
