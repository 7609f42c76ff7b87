"""Who may use the service: keys and their roles, and the web origins that are allowed."""

import hashlib
import hmac
from collections.abc import Collection
from enum import IntEnum
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import Scope

from foldstack.errors import Forbidden, Unauthorized


class Role(IntEnum):
    """What a client may do. Each role includes those before it."""

    PUBLIC = 0
    PREDICT = 1
    READ = 2
    TRAIN = 3
    ADMIN = 4


def require(scope: Scope, role: Role) -> None:
    """Refuse the request unless its client has at least this role."""
    if scope["role"] >= role:
        return
    if scope["role"] > Role.PUBLIC:
        raise Forbidden("This key can only predict; use the API key for anything else.")
    if _bearer_key(Headers(scope=scope).get("authorization", "").encode()) is None:
        raise Unauthorized("This service needs a key; send 'Authorization: Bearer KEY'.")
    raise Unauthorized("The key is not one that this service knows.")


class KeyAuthenticator:
    """Gives a request the role of its key. A missing or unknown key has the public role."""

    def __init__(self, keys: dict[Role, SecretStr | None]) -> None:
        self._digests = {
            role: _digest(key.get_secret_value().encode()) for role, key in keys.items() if key
        }

    def role_of(self, headers: dict[bytes, bytes]) -> Role:
        given = _digest(_bearer_key(headers.get(b"authorization", b"")) or b"")
        for role, digest in self._digests.items():
            if hmac.compare_digest(given, digest):
                return role
        return Role.PUBLIC


def _bearer_key(authorization: bytes) -> bytes | None:
    scheme, _, key = authorization.partition(b" ")
    return key if scheme.lower() == b"bearer" else None


def _digest(key: bytes) -> bytes:
    """Hash a key, so that the time a comparison takes does not reveal the key's length."""
    return hashlib.blake2s(key.strip()).digest()


class LocalAuthenticator:
    """With no key set, trusts this machine's clients, but not other sites open in its browser."""

    def __init__(self, origins: Collection[str]) -> None:
        self._origins = origins

    def role_of(self, headers: dict[bytes, bytes]) -> Role:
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
                raise origin_refused(origin)
        elif _is_embedded_elsewhere(headers):
            raise Forbidden("Another site's page cannot embed this service.")
        return Role.ADMIN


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


def origin_refused(origin: str) -> Forbidden:
    return Forbidden(
        f"Pages from '{origin[:100]}' may not call this service; "
        "list the origin in FOLDSTACK_CORS_ORIGINS."
    )
