"""Gives each request an id, a line in the log and a place in the metrics."""

import itertools
import logging
import re
import secrets
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldstack import logs, metrics

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_PROBES = {"/health", "/ready", "/metrics", "/v2/health/live", "/v2/health/ready"}
_LEVEL_NAMES = {logging.DEBUG: "debug", logging.INFO: "info", logging.ERROR: "error"}
_NO_REPLY = 499


class Observer:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._id_prefix, self._numbers = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), _NO_REPLY
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not request_id or not _USABLE_ID.fullmatch(request_id):
            request_id = b"%s-%x" % (self._id_prefix, next(self._numbers))
        logs.request_id.set(request_id.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, status, time.perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method, path, route = scope["method"], scope["path"], scope.get("route")
    # Labels come from short fixed lists, so that no client can add series without end.
    labels = (method if method in _METHODS else "other", route.path if route else "other", status)
    metrics.request_seconds(*labels).observe(seconds)

    level = logging.ERROR if status >= 500 else logging.DEBUG if path in _PROBES else logging.INFO
    if log.isEnabledFor(level):
        # Never the query or a header, which may hold a key.
        line = {
            "message": "request",
            "request_id": logs.request_id.get(),
            "method": method,
            "path": path[:200],
            "status": status,
            "ms": round(seconds * 1e6) / 1e3,
            "client": scope["client"] and scope["client"][0],
        }
        logs.write_line(_LEVEL_NAMES[level], line)
