"""What a worker and its child say to each other, one JSON object a line."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Order:
    """From the worker: train this, and write the results to these paths."""

    spec: dict[str, Any]
    table_file: str
    model_file: str
    held_out_file: str
    started: float
    seconds_allowed: float | None
    threads: int | None
    dask_address: str | None


@dataclass(frozen=True)
class News:
    """From the child. The body is a Progress, a Report, or the sentence that says what failed."""

    kind: Literal["ready", "progress", "done", "failed", "exited"]
    body: Any = None
