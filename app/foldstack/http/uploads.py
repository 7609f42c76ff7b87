"""A request's file, streamed to disk: the multipart field `file`, or else the whole body."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from ensemble_core.errors import InputError
from foldstack.settings import MB
from foldstack.store.storage import Storage

_BINARY = {"type": "string", "format": "binary"}

# For the `content` of a route's request body in OpenAPI.
FILE_CONTENT: dict[str, Any] = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _BINARY},
}


@dataclass(frozen=True)
class Upload:
    path: Path
    filename: str | None


@asynccontextmanager
async def receive_upload(request: Request, storage: Storage) -> AsyncIterator[Upload]:
    """The upload as a scratch file, which lasts until the block ends."""
    content_type, options = parse_options_header(request.headers.get("content-type"))
    with storage.scratch() as path:
        filename = None
        with path.open("wb") as file:
            if content_type == b"multipart/form-data" and b"boundary" in options:
                filename = await _receive_form(request, options[b"boundary"], file)
            else:
                await write_body(request, file)
        yield Upload(path, filename)


async def write_body(request: Request, file: BinaryIO) -> None:
    """Whatever of it has not been read yet."""
    async for block in _blocks(request):
        await run_in_threadpool(file.write, block)


async def _blocks(request: Request) -> AsyncIterator[bytes]:
    """The body in pieces large enough to be worth a trip to a thread."""
    block = bytearray()
    async for chunk in request.stream():
        block += chunk
        if len(block) >= MB:
            yield bytes(block)
            block.clear()
    yield bytes(block)


async def _receive_form(request: Request, boundary: bytes, file: BinaryIO) -> str | None:
    try:
        form = _Form(boundary, file)
        async for block in _blocks(request):
            await run_in_threadpool(form.parser.write, block)
    except FormParserError as error:
        raise InputError(f"The multipart body is malformed: {error}.") from error
    if not form.complete:
        raise InputError("The multipart body ends early; send the file again.")
    if not form.has_file:
        raise InputError("The form has no field named 'file'; send the table under that name.")
    return form.filename


class _Form:
    """Writes a form's one field straight to a file. Starlette's parser would spool a copy."""

    def __init__(self, boundary: bytes, file: BinaryIO) -> None:
        self.filename: str | None = None
        self.has_file = self.complete = False
        self._header, self._value, self._disposition = bytearray(), bytearray(), b""
        self._file = file
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_field,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header.clear()
        self._value.clear()

    def _begin_field(self) -> None:
        _, options = parse_options_header(self._disposition)
        name = options.get(b"name", b"").decode(errors="replace")
        if name != "file":
            raise InputError(
                f"The form has a field '{name}'; send the table as 'file' and options in the query."
            )
        if self.has_file:
            raise InputError("The form has more than one 'file'; send one table at a time.")
        self.has_file = True
        self.filename = options.get(b"filename", b"").decode(errors="replace") or None

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._file.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.complete = True
