"""Which web pages may call the service."""

from collections.abc import Collection
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Scope

from foldstack.errors import Forbidden, problem_response
from foldstack.settings import Settings

_READABLE_HEADERS = (
    "Content-Disposition",
    "Foldstack-Model",
    "Foldstack-Warnings",
    "Inference-Header-Content-Length",
    "Location",
    "Retry-After",
    "X-Request-ID",
)


class LocalOnly:
    """With no key, only this machine can connect, but any page in its browser could try."""

    def __init__(self, origins: Collection[str]) -> None:
        self._origins = origins

    def check(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        # A page can point its own domain at 127.0.0.1, but its requests still name that domain.
        host = headers.get(b"host", b"localhost").decode("latin-1")
        if not _is_loopback(host):
            raise Forbidden(
                f"Host '{host[:100]}' is refused because no key is set; call 127.0.0.1 or "
                "localhost, or set FOLDSTACK_API_KEY."
            )
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1")
            if origin != f"http://{host}" and {origin, "*"}.isdisjoint(self._origins):
                raise _foreign(origin)
        elif _is_embedded_elsewhere(headers):
            raise Forbidden("Another site's page cannot embed this service.")


@lru_cache(maxsize=64)
def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _is_embedded_elsewhere(headers: dict[bytes, bytes]) -> bool:
    """Images, scripts and frames are fetched with no Origin. Following a link is fine."""
    is_foreign = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    return is_foreign and headers.get(b"sec-fetch-dest") != b"document"


def _foreign(origin: str) -> Forbidden:
    return Forbidden(
        f"Pages from '{origin[:100]}' may not call this service; "
        "list the origin in FOLDSTACK_CORS_ORIGINS."
    )


class _Cors(CORSMiddleware):
    def preflight_response(self, request_headers: Headers) -> Response:
        if self.is_allowed_origin(origin := request_headers["origin"]):
            return super().preflight_response(request_headers)
        return problem_response(_foreign(origin))


def with_cors(app: ASGIApp, settings: Settings) -> ASGIApp:
    if not settings.cors_origins:
        return app
    return _Cors(
        app,
        allow_origins=settings.cors_origins,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=_READABLE_HEADERS,
    )
