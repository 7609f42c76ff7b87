"""A folder of segments, which hold counts and rows on their way to the database."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

import orjson

from foldstack.settings import MB, Settings
from foldstack.store.records import new_id
from foldstack.store.storage import scratch_path, sweep_scratch

MOST_BYTES = 1024 * MB
MOST_SEGMENTS = 20_000

_SEGMENT = ".json"


@dataclass(frozen=True)
class DayCounts:
    model_id: str
    day: date
    counts: list[float]


@dataclass(frozen=True)
class RowBatch:
    name: str
    version: int
    served_at: datetime
    coverage: float | None
    rows: str  # This JSON object maps each id to its row's JSON text.


@dataclass(frozen=True)
class SpoolSegment:
    counts: list[DayCounts] = field(default_factory=list)
    batches: list[RowBatch] = field(default_factory=list)


class Spool:
    """All of a machine's processes add segments, and any of them writes those to the database."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir / "spool"
        self._drafts = self.folder / "drafts"

    def draft(self, segment: SpoolSegment) -> Path:
        """Save a segment, which counts only once it is published."""
        content = orjson.dumps(segment)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._drafts.mkdir(exist_ok=True)
        path = scratch_path(self._drafts)
        try:
            with path.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return path

    def publish(self, draft: Path) -> None:
        draft.rename(self.folder / f"{time.time_ns()}-{new_id()}-{draft.stat().st_size}{_SEGMENT}")

    def waiting(self) -> list[str]:
        """List the names of the published segments, oldest first."""
        return sorted(self._names())

    def has_room(self) -> bool:
        names = self._names()
        return len(names) < MOST_SEGMENTS and sum(map(size_of, names)) < MOST_BYTES

    def sweep(self, seconds: float) -> None:
        """Remove the drafts of this machine's killed processes, and old drafts from any machine."""
        sweep_scratch(self._drafts, time.time() - seconds)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Exclude every other writer, or raise BlockingIOError."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(descriptor)

    def _names(self) -> list[str]:
        try:
            names = os.listdir(self.folder)  # noqa: PTH208  (Paths would take far longer.)
        except FileNotFoundError:
            return []
        return [name for name in names if name.endswith(_SEGMENT) and name[0].isdecimal()]


def size_of(name: str) -> int:
    """A segment's name holds its size, so that a long backlog is measured with one listing."""
    return int(name.removesuffix(_SEGMENT).rpartition("-")[2])
