"""The log of every process: one JSON object a line, on standard error."""

import logging
import os
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from foldstack.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_JSON_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z


def configure_logging(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_JsonLines()])
    logging.getLogger("foldstack").setLevel(settings.log_level.upper())
    logging.captureWarnings(True)


def write_line(level: str, fields: dict[str, Any]) -> None:
    """Write a line directly. For a request, `logging` would cost as much as the prediction."""
    line = orjson.dumps({"time": datetime.now(UTC), "level": level, **fields}, option=_JSON_OPTIONS)
    with suppress(OSError):  # A full disk or a closed pipe must not fail a request.
        os.write(2, line)


class _JsonLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = self.format(record).encode(errors="backslashreplace").decode()
        fields = {"logger": record.name, "message": text, "pid": record.process}
        if request := request_id.get():
            fields["request_id"] = request
        write_line(record.levelname.lower(), fields)
