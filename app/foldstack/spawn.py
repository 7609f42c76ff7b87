"""Starting a process that cannot outlive its parent.

A child's standard input is a pipe that only its parent holds, so it closes however the parent
ends. This module imports nothing heavy, since a child must watch that pipe from its first moment.
"""

import gc
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager


def spawn(
    module: str,
    descriptors: Sequence[int] = (),
    stdout: int | None = None,
    *,
    arguments: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Run a module, which gets the descriptors' numbers and then `arguments`."""
    # -P keeps the working directory, where users have an app.py of their own, off the path.
    command = [sys.executable, "-P", "-m", module, *map(str, (*descriptors, *arguments))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, pass_fds=descriptors)


def follow_parent() -> list[int]:
    """Leave Ctrl-C to the parent, and take its end as SIGTERM. Returns what it passed down."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    return [int(argument) for argument in sys.argv[1:]]


@contextmanager
def starting() -> Iterator[None]:
    """Around a process's imports: they make little garbage, and looking for it slows them."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def describe_exit(code: int) -> str:
    return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
