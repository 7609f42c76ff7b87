"""Sending a file as a response."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from fastapi import Response
from fastapi.responses import StreamingResponse

BLOCK_BYTES = 256 * 1024


def file_response(path: Path, media_type: str, headers: Mapping[str, str]) -> Response:
    """Open the file at once, so that the response is complete even if it is then deleted."""
    file = path.open("rb")
    length = {"Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(_blocks(file), 200, {**headers, **length}, media_type)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(BLOCK_BYTES):
            yield block


def saved_as(filename: str) -> dict[str, str]:
    encoded = quote(filename, safe="")
    parameter = f'filename="{filename}"' if encoded == filename else f"filename*=UTF-8''{encoded}"
    return {"Content-Disposition": f"attachment; {parameter}"}
