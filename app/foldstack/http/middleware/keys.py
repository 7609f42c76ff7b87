"""With a key set, everything needs it unless it is listed here."""

import hashlib
import hmac
import re

from pydantic import SecretStr
from starlette.types import Scope

from foldstack.errors import Forbidden, Unauthorized

# Liveness, and the sign-in page with its assets, which hold no data.
_OPEN = re.compile(r"(GET|HEAD) (/|/health|/static/.*)")
_PREDICTING = re.compile(r"POST /predict|POST /models/[^/]+/invocations|(GET|HEAD|POST) /v2(/.*)?")


class Keys:
    def __init__(self, api_key: SecretStr, predict_key: SecretStr | None) -> None:
        self._full = _digest(api_key.get_secret_value().encode())
        self._predict = _digest(predict_key.get_secret_value().encode()) if predict_key else b""

    def check(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        call = f"{scope['method']} {scope['path']}"
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        is_bearer, given = scheme.lower() == b"bearer", _digest(key)
        if (is_bearer and hmac.compare_digest(given, self._full)) or _OPEN.fullmatch(call):
            return
        if not is_bearer:
            raise Unauthorized("This service needs a key; send 'Authorization: Bearer KEY'.")
        if not hmac.compare_digest(given, self._predict):
            raise Unauthorized("The key is not one that this service knows.")
        if not _PREDICTING.fullmatch(call):
            raise Forbidden("This key can only predict; use the API key for anything else.")


def _digest(key: bytes) -> bytes:
    """Digests are of one length, so comparing them does not give away a key's."""
    return hashlib.blake2s(key.strip()).digest()
