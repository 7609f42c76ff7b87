"""A request's body: in memory if it is small, and otherwise in a file."""

import zlib
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request
from starlette.requests import ClientDisconnect

from ensemble_core.errors import InputError
from foldstack.http.body_limits import parsed_limit
from foldstack.http.uploads import write_body
from foldstack.settings import MB, Settings

SMALL_BYTES = 64 * 1024


@dataclass(slots=True)
class Start:
    content: bytes
    has_more: bool


async def read_start(request: Request) -> Start:
    """The whole body, or enough of it to show that it is not small."""
    start = Start(b"", True)
    while start.has_more and len(start.content) <= SMALL_BYTES:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        start.content += message.get("body", b"")
        start.has_more = message.get("more_body", False)
    return start


async def save(request: Request, start: Start, path: Path) -> None:
    with path.open("wb") as file:
        file.write(start.content)
        if start.has_more:
            await write_body(request, file)


def unpacked(body: bytes, encoding: bytes, settings: Settings) -> bytes:
    if encoding == b"identity":
        return body
    limit = parsed_limit(settings)
    try:
        either_header = zlib.MAX_WBITS | 32
        body = zlib.decompressobj(either_header).decompress(body, int(limit.megabytes * MB) + 1)
    except zlib.error:
        raise InputError(
            "The body does not match its Content-Encoding; send it plain, or as gzip or deflate."
        ) from None
    limit.check(len(body))
    return body
