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
    """Run a module, passing it the descriptors' numbers and then `arguments`."""
    # -P keeps the working directory, whose modules could shadow ours, off the import path.
    command = [sys.executable, "-P", "-m", module, *map(str, (*descriptors, *arguments))]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=stdout, pass_fds=descriptors)


def follow_parent() -> list[int]:
    """Ignore Ctrl-C, treat the parent's exit as SIGTERM, and return the numbers that it passed."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    return [int(argument) for argument in sys.argv[1:]]


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection during imports, which make little garbage and are slowed by it."""
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def describe_exit(code: int) -> str:
    return f"signal {signal.Signals(-code).name}" if code < 0 else f"exit code {code}"
