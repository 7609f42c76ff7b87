"""Files that clients download: sending them, and writing CSV that is safe in a spreadsheet."""

import asyncio
import codecs
import io
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import polars as pl
from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Send

from ensemble_core.tables import bulk
from foldstack.store.storage import Storage

CSV = "text/csv"
BLOCK_BYTES = 256 * 1024
STALL_SECONDS = 300  # A reader may pause for longer than a sender, as when it pipes to a pager.

_FORMULA = r"^(\s*([+=@\uff0b\uff0d\uff1d\uff20]|-[0-9.]*[^0-9.])|[\t\r])"
# A signed amount, in any usual notation, has nothing that a spreadsheet could run.
_AMOUNT = r"^ *[-+]\p{Sc}?[0-9.,'\p{Zs}]*([0-9][eE][-+]?[0-9]+)?[%\p{Sc}]? *$"


def file_response(path: Path, media_type: str | None, headers: Mapping[str, str]) -> Response:
    """Open the file at once, so that the response is complete even if it is then deleted."""
    file = path.open("rb")
    length = {"content-length": str(os.fstat(file.fileno()).st_size)}
    return _OpenFileResponse(file, {**headers, **length}, media_type)


class _OpenFileResponse(StreamingResponse):
    """It closes its file however it ends, since a deleted file keeps its disk space while open."""

    def __init__(self, file: BinaryIO, headers: Mapping[str, str], media_type: str | None) -> None:
        super().__init__(_blocks(file), 200, headers, media_type)
        self._file = file

    async def stream_response(self, send: Send) -> None:
        async def send_unless_stalled(message: Message) -> None:
            async with asyncio.timeout(STALL_SECONDS):
                await send(message)

        with self._file, suppress(TimeoutError):  # The server then closes the connection.
            await super().stream_response(send_unless_stalled)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    while block := file.read(BLOCK_BYTES):
        yield block


def saved_as(filename: str) -> dict[str, str]:
    encoded = quote(filename, safe="")
    parameter = f'filename="{filename}"' if encoded == filename else f"filename*=UTF-8''{encoded}"
    return {"Content-Disposition": f"attachment; {parameter}"}


def write_csv(frames: Iterable[pl.DataFrame], target: Path, storage: Storage) -> None:
    """Write frames with the same columns as one file."""
    is_ascii = True
    with storage.scratch() as draft:
        with draft.open("wb") as file:
            for number, frame in enumerate(frames):
                lines = io.BytesIO()
                if not number:
                    header = _escape_formulas(pl.Series(frame.columns)).to_frame().transpose()
                    header.write_csv(lines, include_header=False)
                _as_text(frame).write_csv(lines, include_header=False)
                is_ascii = is_ascii and lines.getvalue().isascii()
                file.write(lines.getvalue())
        if is_ascii:
            draft.replace(target)
            return
        with draft.open("rb") as drafted, target.open("wb") as file:
            file.write(codecs.BOM_UTF8)  # Without it, Excel garbles letters outside ASCII.
            shutil.copyfileobj(drafted, file)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    texts = [position for position, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    return bulk.changed(frame, texts, _escape_formulas)


def _escape_formulas(texts: pl.Series) -> pl.Series:
    """Put a quote before each formula. A series that has none is returned as it is."""
    signed = texts.str.contains(_FORMULA)
    if texts.filter(signed).str.contains(_AMOUNT).all():
        return texts
    return ("'" + texts).zip_with(signed & ~texts.str.contains(_AMOUNT), texts)
