"""Request bodies: limiting their size, reading them, decompressing them and parsing JSON."""

import asyncio
import codecs
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pydantic_core
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from ensemble_core.errors import InputError
from foldstack.errors import RequestTimeout, TooLarge
from foldstack.settings import MB

STALL_SECONDS = 30


@dataclass(slots=True)
class BodyLimit:
    megabytes: float
    setting: str

    def check(self, size: int) -> None:
        if size > self.megabytes * MB:
            raise TooLarge(
                f"The body is over this endpoint's limit of {self.megabytes:g} MB; "
                f"send less at a time, or raise FOLDSTACK_{self.setting}."
            )

    def enforce(self, scope: Scope, receive: Receive) -> Receive:
        """Check a stated length, and return a `receive` that ends a body too long or stalled."""
        headers = dict(scope["headers"])
        stated = int(headers.get(b"content-length", 0))
        self.check(stated)
        if not stated and b"transfer-encoding" not in headers:
            return receive
        size, has_more = 0, True

        async def receive_within_limits() -> Message:
            nonlocal size, has_more
            if not has_more:
                return await receive()  # Only a disconnection can follow, at any time.
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise RequestTimeout(
                    f"No more of the body arrived for {STALL_SECONDS} s; send the request again."
                ) from None
            size, has_more = size + len(message.get("body", b"")), message.get("more_body", False)
            self.check(size)
            return message

        return receive_within_limits


def upload_limit(scope: Scope) -> BodyLimit:
    """Return the limit for a file that is streamed to disk."""
    return BodyLimit(scope["app"].state.services.settings.max_upload_mb, "MAX_UPLOAD_MB")


def json_limit(scope: Scope) -> BodyLimit:
    """Return the limit for a body that is parsed whole, which takes several times its size."""
    settings = scope["app"].state.services.settings
    if settings.max_json_mb < settings.max_upload_mb:
        return BodyLimit(settings.max_json_mb, "MAX_JSON_MB")
    return upload_limit(scope)


async def read_start(request: Request, size: int) -> tuple[bytes, bool]:
    """Read until the body ends or exceeds `size`. Return the bytes, and whether more follow."""
    start, has_more = b"", True
    while has_more and len(start) <= size:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        start += message.get("body", b"")
        has_more = message.get("more_body", False)
    return start, has_more


async def save_body(
    request: Request, path: Path, start: bytes = b"", has_more: bool = True
) -> None:
    """Write the body to a file, beginning with what `read_start` has already read."""
    block = bytearray(start)
    with path.open("wb") as file:
        if has_more:
            async for chunk in request.stream():
                block += chunk
                if len(block) >= MB:  # A smaller write is not worth a switch to a thread.
                    await run_in_threadpool(file.write, block)
                    block.clear()
        await run_in_threadpool(file.write, block)


def decompress(body: bytes, limit: BodyLimit) -> bytes:
    try:
        either_header = zlib.MAX_WBITS | 32
        body = zlib.decompressobj(either_header).decompress(body, int(limit.megabytes * MB) + 1)
    except zlib.error:
        raise InputError(
            "The body does not match its Content-Encoding; send it plain, or as gzip or deflate."
        ) from None
    limit.check(len(body))
    return body


def parse_json(body: bytes, advice: str = "") -> Any:
    # Unlike json, this refuses deep nesting and lone surrogates. Unlike orjson, it keeps long
    # integers exact and accepts NaN, so that a later error can name the column.
    try:
        return pydantic_core.from_json(body.removeprefix(codecs.BOM_UTF8), cache_strings="keys")
    except ValueError as error:
        raise InputError(f"The body is not valid JSON ({error}){advice}.") from None
