"""Bounds on a request's body, whether it states its length or comes in chunks."""

from dataclasses import dataclass

from starlette.types import Message, Receive, Scope

from foldstack.errors import TooLarge
from foldstack.settings import MB, Settings


@dataclass(frozen=True)
class Limit:
    megabytes: float
    setting: str

    def check(self, size: int) -> None:
        if size > self.megabytes * MB:
            raise TooLarge(
                f"The body is over this call's limit of {self.megabytes:g} MB; "
                f"send less at a time, or raise FOLDSTACK_{self.setting}."
            )


def parsed_limit(settings: Settings) -> Limit:
    """For a body that is parsed whole, which takes several times its size in memory."""
    if settings.max_json_mb < settings.max_upload_mb:
        return Limit(settings.max_json_mb, "MAX_JSON_MB")
    return Limit(settings.max_upload_mb, "MAX_UPLOAD_MB")


class BodyLimits:
    def __init__(self, settings: Settings) -> None:
        self._file = Limit(settings.max_upload_mb, "MAX_UPLOAD_MB")
        self._parsed = parsed_limit(settings)

    def applied(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        path = scope["path"]
        is_file = path == "/datasets" or (path == "/predict" and scope["query_string"])
        limit = self._file if is_file else self._parsed
        if b"transfer-encoding" not in headers:
            limit.check(int(headers.get(b"content-length", 0)))  # the server reads no further
            return receive
        size = 0

        async def receive_and_count() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            limit.check(size)
            return message

        return receive_and_count
