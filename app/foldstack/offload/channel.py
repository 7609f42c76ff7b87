"""An offload process's pipe to its API process, over which a task may also send a request."""

from contextvars import ContextVar
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

pipe: ContextVar[Connection] = ContextVar("pipe")  # The process sets this at its start.


@dataclass(frozen=True)
class Question:
    subject: str


def ask(subject: str) -> Any:
    """Return what the pool's `answer` function gives for the subject, or raise its error."""
    pipe.get().send(Question(subject))
    answer = pipe.get().recv()
    if isinstance(answer, Exception):
        raise answer
    return answer
