"""Recognising a request that came through a proxy, and keeping the proxy's path prefix."""

import re
from urllib.parse import quote, urlsplit

from starlette.types import Scope

from foldstack.errors import Forbidden

_PROXY_HEADERS = frozenset(
    b"""forwarded via x-forwarded x-forwarded-for x-forwarded-host x-forwarded-port
    x-forwarded-prefix x-forwarded-proto x-forwarded-scheme x-forwarded-server x-forwarded-ssl
    x-original-forwarded-for x-real-ip x-client-ip x-cluster-client-ip true-client-ip
    cf-connecting-ip fastly-client-ip fly-client-ip x-envoy-external-address cdn-loop""".split()
)
# Anything else could name another site, or break out of an attribute in the web UI's HTML.
_PREFIX = re.compile(rb"(?:/[\w.~%@:+-]+)+")


def came_through_proxy(scope: Scope) -> bool:
    headers = dict(scope["headers"])
    # Unless told otherwise, nginx adds no header, but it speaks HTTP/1.0 and asks to close.
    is_plain_nginx = scope["http_version"] == "1.0" and headers.get(b"connection") == b"close"
    return is_plain_nginx or not _PROXY_HEADERS.isdisjoint(headers)


def proxy_refused() -> Forbidden:
    return Forbidden(
        "This request came through a proxy, so it needs a key, and the service has none; "
        "set FOLDSTACK_API_KEY, and send it as 'Authorization: Bearer KEY'."
    )


def path_prefix(scope: Scope) -> str:
    """Return the prefix that a proxy says it removed from the path, or else an empty string."""
    stated = dict(scope["headers"]).get(b"x-forwarded-prefix", b"")
    prefix = b"".join(part.strip().rstrip(b"/") for part in stated.split(b","))
    return prefix.decode() if _PREFIX.fullmatch(prefix) else ""


def public_location(location: bytes, scope: Scope) -> bytes:
    """Turn one of the service's own addresses into one that this request's client can follow."""
    if not came_through_proxy(scope):
        return location
    address = urlsplit(location.decode("latin-1"))
    path = quote(address.path, safe="/%@") + (address.query and f"?{address.query}")
    # Where the prefix is not stated, only an address relative to the request's is sure to keep it.
    root = path_prefix(scope) or "/".join([".."] * (scope["raw_path"].count(b"/") - 1)) or "."
    return (root + path).encode("latin-1")
