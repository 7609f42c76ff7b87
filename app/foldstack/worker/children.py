"""The worker's handle on its child processes. One is always started ahead of need."""

import json
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

import psutil

from foldstack.settings import MB
from foldstack.spawn import spawn
from foldstack.worker.messages import News, Order

# Only exiting gives memory back for certain, but a new child spends seconds on imports.
KEEP_BELOW_GROWTH = 300 * MB


class Child:
    def __init__(self, niceness: int) -> None:
        self.niceness = niceness
        self._process = spawn(
            "foldstack.worker.child", stdout=subprocess.PIPE, arguments=[niceness]
        )
        self._usage = psutil.Process(self._process.pid)
        self._news: SimpleQueue[News] = SimpleQueue()
        self._memory_when_ready: int | None = None
        self.busy = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def ready(self) -> bool:
        return self._memory_when_ready is not None

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    def memory(self) -> int:
        try:
            return self._usage.memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def cpu_seconds(self) -> float | None:
        """None if it could not use a core if it had one."""
        with suppress(psutil.NoSuchProcess):
            if self._usage.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                times = self._usage.cpu_times()
                return times.user + times.system
        return None

    def has_grown(self) -> bool:
        start = self._memory_when_ready
        return start is not None and self.memory() - start > KEEP_BELOW_GROWTH

    def send(self, order: Order) -> None:
        assert self._process.stdin
        self.busy = True
        with suppress(BrokenPipeError):  # the news of its exit is on the way
            self._process.stdin.write(json.dumps(vars(order)).encode() + b"\n")
            self._process.stdin.flush()

    def news(self, seconds: float) -> News | None:
        try:
            news = self._news.get(timeout=seconds)
        except Empty:
            return None
        self.busy &= news.kind != "done"
        return news

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):  # else it was killed in mid-line
                    news = News(**json.loads(line))
                    if news.kind == "ready":
                        self._memory_when_ready = self.memory()
                    self._news.put(news)
        self._news.put(News("exited", self._process.wait()))


class Children:
    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._lock = threading.Lock()
        self._spare: Child | None = Child(niceness)
        self._lent: Child | None = None
        self._closed = False

    @contextmanager
    def borrow(self, gives_way: bool) -> Iterator[Child]:
        """A child for one job. It is kept only if it ends that job cleanly and small."""
        self.start_spare()
        with self._lock:
            if gives_way:
                child, self._spare = self._spare, None
            else:
                child = Child(niceness=0)  # a process may lower its priority, but never raise it
            self._lent = child
        assert child
        try:
            yield child
        finally:
            with self._lock:
                if gives_way and not (self._spare or child.busy or child.has_grown()):
                    self._spare = child
                self._lent = None
            if self._spare is not child:
                child.kill()
            self.start_spare()

    def start_spare(self) -> None:
        with self._lock:
            if not self._closed and (self._spare is None or self._spare.exit_code is not None):
                self._spare = Child(self._niceness)

    def replace_if_killed(self) -> None:
        """A spare that failed by itself would do so again, so that waits for the next job."""
        spare = self._spare
        if spare and (spare.exit_code or 0) < 0:
            self.start_spare()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for child in filter(None, (self._spare, self._lent)):
                child.kill()
