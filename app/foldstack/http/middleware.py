"""The middleware around every route: logs and metrics, then CORS, then authentication.

It is plain ASGI, because Starlette's BaseHTTPMiddleware costs more than a one-row prediction.
"""

import itertools
import logging
import re
import secrets
import time

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldstack import logs, metrics
from foldstack.http.access import KeyAuthenticator, LocalAuthenticator, origin_refused
from foldstack.http.keyring import Keyring
from foldstack.http.problems import problem_response
from foldstack.http.proxies import came_through_proxy, proxy_refused, public_location
from foldstack.settings import Settings

log = logging.getLogger(__name__)

_USABLE_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_NO_RESPONSE = 499
_READABLE_HEADERS = (
    "Content-Disposition",
    "Foldstack-Model",
    "Foldstack-Warnings",
    "Inference-Header-Content-Length",
    "Location",
    "Retry-After",
    "X-Request-ID",
)


def with_middleware(app: ASGIApp, settings: Settings, keyring: Keyring) -> ASGIApp:
    app = _AuthenticationMiddleware(app, settings, keyring)
    if settings.cors_origins:
        app = _CorsMiddleware(
            app,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=_READABLE_HEADERS,
        )
    return _LoggingMiddleware(app)


class _AuthenticationMiddleware:
    """It finds the client's role, and turns any inner error into a problem response."""

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app, self._keyring = app, keyring
        self._authenticator = (
            KeyAuthenticator(settings.api_key, settings.predict_key)
            if settings.api_key
            else LocalAuthenticator(settings.cors_origins)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        try:
            headers = dict(scope["headers"])
            caller = self._authenticator.caller_of(headers)
            if caller.key is None and b"authorization" in headers:
                caller = await self._keyring.caller_of(headers) or caller
            scope["role"], scope["key"] = caller
            if isinstance(self._authenticator, LocalAuthenticator) and came_through_proxy(scope):
                raise proxy_refused()
            await self._app(scope, receive, send)
        except Exception as error:
            response = problem_response(error, scope)
            if "status" not in scope:  # A response that has started cannot be replaced.
                await response(scope, receive, send)
        return None


class _CorsMiddleware(CORSMiddleware):
    def preflight_response(self, request_headers: Headers) -> Response:
        if self.is_allowed_origin(origin := request_headers["origin"]):
            return super().preflight_response(request_headers)
        return problem_response(origin_refused(origin), {})


class _LoggingMiddleware:
    """It gives each request an id, logs it, records its duration and adapts its `Location`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._id_prefix, self._numbers = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = time.perf_counter()
        request_id = dict(scope["headers"]).get(b"x-request-id")
        if not request_id or not _USABLE_ID.fullmatch(request_id):
            request_id = b"%s-%x" % (self._id_prefix, next(self._numbers))
        logs.request_id.set(request_id.decode())

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                scope["status"] = message["status"]
                message["headers"] = [
                    (name, public_location(value, scope) if name == b"location" else value)
                    for name, value in (*message.get("headers", ()), (b"x-request-id", request_id))
                ]
            await send(message)

        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, scope.get("status", _NO_RESPONSE), time.perf_counter() - start)


def _record(scope: Scope, status: int, seconds: float) -> None:
    method, path, route = scope["method"], scope["path"], scope.get("route")
    # Labels come from short fixed lists, so that no client can add series without end.
    labels = (method if method in _METHODS else "other", route.path if route else "other", status)
    metrics.request_seconds(*labels).observe(seconds)

    level = logging.ERROR if status >= 500 else scope.get("log_level", logging.INFO)
    if log.isEnabledFor(level):
        # The query and the headers are left out, because they may hold a key.
        line = {
            "message": "request",
            "request_id": logs.request_id.get(),
            "method": method,
            "path": path[:200],
            "status": status,
            "ms": round(seconds * 1e6) / 1e3,
            "client": scope["client"] and scope["client"][0],
        }
        logs.write_line(logging.getLevelName(level).lower(), line)
