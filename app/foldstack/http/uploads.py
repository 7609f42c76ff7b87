"""Streaming an uploaded file to disk, from the form field `file` or from the whole body."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, BinaryIO

from fastapi import Request, UploadFile
from python_multipart.multipart import parse_options_header
from starlette.formparsers import MultiPartException, MultiPartParser

from ensemble_core.errors import InputError
from foldstack.http.bodies import save_body
from foldstack.store.storage import Storage

_BINARY = {"type": "string", "format": "binary"}

# This describes an upload in OpenAPI, as the `content` of a request body.
FILE_CONTENT: dict[str, Any] = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _BINARY},
}


@asynccontextmanager
async def receive_upload(
    request: Request, storage: Storage
) -> AsyncIterator[tuple[Path, str | None]]:
    """Yield the upload's scratch file, which lasts until the block ends, and its original name."""
    content_type, options = parse_options_header(request.headers.get("content-type"))
    with storage.scratch() as path:
        if content_type == b"multipart/form-data" and b"boundary" in options:
            with path.open("wb") as file:
                filename = await _FormParser(request, file).save()
        else:
            filename = None
            await save_body(request, path)
        yield path, filename


class _FormParser(MultiPartParser):
    """Starlette's form parser, writing the one field to a given file.

    `request.form()` would accept a form that is cut short, and would keep a second copy in the
    system's temporary folder, which is often in memory.
    """

    def __init__(self, request: Request, file: BinaryIO) -> None:
        super().__init__(request.headers, request.stream())
        self._upload, self._is_complete = UploadFile(file), False

    async def save(self) -> str | None:
        """Write the file, and return the name that the client gave it."""
        try:
            form = await self.parse()
        except MultiPartException as error:
            raise InputError(f"The multipart body is malformed: {error.message}") from error
        if not self._is_complete:
            raise InputError("The multipart body ends early; send the file again.")
        if not form:
            raise InputError("The form has no field named 'file'; send the table under that name.")
        return self._upload.filename or None

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        part = self._current_part
        if part.field_name != "file":
            raise InputError(
                f"The form has a field '{part.field_name}'; "
                "send the table as 'file' and options in the query."
            )
        if self.items:
            raise InputError("The form has more than one 'file'; send one table at a time.")
        self._upload.filename = part.file.filename if part.file else None
        part.file = self._upload

    def on_end(self) -> None:
        self._is_complete = True
