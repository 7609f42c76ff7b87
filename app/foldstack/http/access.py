"""Who may use the service: keys and their roles, and the web origins that are allowed."""

import base64
import hashlib
from collections.abc import Collection
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import Scope

from foldstack.errors import Forbidden, Unauthorized
from foldstack.store.records import KeyIdentity


class Role(IntEnum):
    """What a client may do. Each role includes those before it."""

    PUBLIC = 0
    PREDICT = 1
    READ = 2
    TRAIN = 3
    ADMIN = 4


class Caller(NamedTuple):
    role: Role
    key: KeyIdentity | None = None


_ANYONE, _OWNER = Caller(Role.PUBLIC), Caller(Role.ADMIN)
_ABILITIES = {
    Role.PREDICT: "predict",
    Role.READ: "predict and read",
    Role.TRAIN: "predict, read and train",
}


def require(scope: Scope, role: Role, action: str = "this") -> None:
    """Refuse the request unless its client has at least this role."""
    if (held := scope["role"]) >= role:
        return
    if held > Role.PUBLIC:
        raise Forbidden(
            f"This key can only {_ABILITIES[held]}; {action} needs a key with the role "
            f"'{role.name.lower()}'."
        )
    if key_in(Headers(scope=scope).get("authorization", "").encode()) is None:
        raise Unauthorized("This service needs a key; send 'Authorization: Bearer KEY'.")
    raise Unauthorized("The key is not one that this service knows.")


def require_to_promote(scope: Scope, promote: bool, force: bool) -> None:
    """Require the same role on every endpoint that changes what a name serves."""
    if promote or force:
        require(scope, Role.ADMIN, "'promote' or 'force'")


class KeyAuthenticator:
    """Authenticate the keys set in environment variables. Any other request has the public role."""

    def __init__(self, api_key: SecretStr, predict_key: SecretStr | None) -> None:
        keys = {"API_KEY": (Role.ADMIN, api_key), "PREDICT_KEY": (Role.PREDICT, predict_key)}
        self._callers = {
            digest(key.get_secret_value().encode()): Caller(
                role, {"id": None, "name": f"FOLDSTACK_{variable}"}
            )
            for variable, (role, key) in keys.items()
            if key
        }

    def caller_of(self, headers: dict[bytes, bytes]) -> Caller:
        given = digest(key_in(headers.get(b"authorization", b"")) or b"")
        return self._callers.get(given, _ANYONE)


def key_in(authorization: bytes) -> bytes | None:
    """A client that cannot set a header, such as MLflow's, gives the key as a URL's password."""
    scheme, _, key = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return base64.b64decode(key).partition(b":")[2]
    return key if scheme.lower() == b"bearer" else None


def digest(key: bytes) -> bytes:
    """Hash a key. Only hashes are compared, so the time that takes reveals nothing of a key."""
    return hashlib.blake2s(key.strip()).digest()


class LocalAuthenticator:
    """With no key set, trust this machine's clients, but not other sites open in its browser."""

    def __init__(self, origins: Collection[str]) -> None:
        self._origins = origins

    def caller_of(self, headers: dict[bytes, bytes]) -> Caller:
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
        return _OWNER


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
