"""The clock for deadlines. It is the wall clock, except that it stops while the process sleeps.

No clock of the system stands still for a suspended process, a paused container and a closed laptop
alike. So a thread reads the wall clock often, and a long gap that used no processor time is sleep.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_TICK_SECONDS = 0.2
_SHORTEST_SLEEP = 1.0

_watchers: list[threading.Event] = []
# It holds the last wall time and processor time, and the seconds asleep. It is replaced whole, so
# threads need no lock: one that stores an old reading only makes the next count the gap again.
_last = (0.0, 0.0, 0.0)


def now() -> float:
    """Return `time.time()`, less the time asleep since the outermost `skipping_sleep` began."""
    global _last
    if not _watchers:
        return time.time()
    wall_before, used_before, asleep = _last
    wall, used = time.time(), time.process_time()
    idle = (wall - wall_before) - (used - used_before)
    if idle > _SHORTEST_SLEEP:
        asleep += idle
    _last = wall, used, asleep
    return wall - asleep


@contextmanager
def skipping_sleep() -> Iterator[None]:
    """Watch for sleep. Outside such a block the clock agrees with other machines' again."""
    global _last
    if not _watchers:
        _last = time.time(), time.process_time(), 0.0
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_TICK_SECONDS):
            now()

    _watchers.append(done)
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        _watchers.remove(done)
