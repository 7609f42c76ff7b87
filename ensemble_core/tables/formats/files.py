"""The registry of file formats. A file is unpacked, then given to its format's reader."""

import bz2
import gzip
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote_some
from ensemble_core.tables.formats import json_text, parquet, workbook
from ensemble_core.tables.formats.csv import reader
from ensemble_core.tables.formats.decoding import NotText, as_utf8
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import check_expansion
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells

_COMPRESSED = re.compile(rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ")
_NOT_TABLES = {
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a PDF document": rb"%PDF-",
    "a web page or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table[ >])",
    "a database": rb"SQLite format 3",
    "in a binary format that is not supported": rb"ARROW1|\x93NUMPY|7z\xbc|Rar!|\x28\xb5\x2f\xfd",
}
_DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class FileFormat:
    name: str  # Error messages list this name.
    # This receives the file's first bytes, in UTF-8 if the format is text.
    matches: Callable[[bytes], bool]
    read: Callable[[IO[bytes], ReadOptions, Purpose, Known | None], Iterator[Cells]]
    is_text: bool = False


# The first match wins. Binary formats are tried before text, and CSV takes any other text.
FORMATS = [
    FileFormat("Parquet", parquet.matches, parquet.read),
    FileFormat("Excel", workbook.matches, workbook.read),
    FileFormat("JSON, JSON Lines", json_text.matches, json_text.read, is_text=True),
    FileFormat("CSV", lambda start: True, reader.read, is_text=True),
]


def read_file(
    stream: IO[bytes], options: ReadOptions, purpose: Purpose, known: Known | None
) -> Iterator[Cells]:
    with ExitStack() as scratch:
        stream = _unpacked(stream, scratch)
        stream.seek(0)
        notices: list[Notice] = []
        if not (found := _detect(stream, is_text=False)):
            for what, signature in _NOT_TABLES.items():
                if re.match(signature, _start(stream)):
                    raise InputError(f"The file is {what}, not a table; send {_format_names()}.")
            with suppress(NotText):
                stream, notices = as_utf8(stream, options.encoding, scratch)
                found = _detect(stream, is_text=True)
        if not found:
            raise InputError(
                f"The file is not a table in a known format or encoding; send {_format_names()}, "
                "and set `encoding` if it is text."
            )
        for cells in found.read(stream, options, purpose, known):
            yield cells.warned(notices)
            notices = []


def _detect(stream: IO[bytes], is_text: bool) -> FileFormat | None:
    start = stream.read(2**16)
    stream.seek(-len(start), io.SEEK_CUR)
    return next((each for each in FORMATS if each.is_text == is_text and each.matches(start)), None)


def _format_names() -> str:
    *others, last = sorted(each.name for each in FORMATS)
    return f"{', '.join(others)} or {last}"


def _start(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(256)
    stream.seek(0)
    return start


def _unpacked(stream: IO[bytes], scratch: ExitStack) -> IO[bytes]:
    size = stream.seek(0, io.SEEK_END)
    try:
        # A compressed workbook, or a zip of a compressed file, has two layers.
        for _ in range(2):
            inner = _inner_file(stream, size)
            if inner is None:
                return stream
            stream = scratch.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            with inner:
                while block := inner.read(2**22):
                    stream.write(block)
                    check_expansion(size, stream.tell())
        if _inner_file(stream, size) is None:
            return stream
    except InputError:
        raise
    except (*_DAMAGED, lzma.LZMAError):
        raise InputError(
            "The archive or workbook is damaged, cut short or locked; save it again."
        ) from None
    raise InputError("The file is compressed more than twice over; unpack it first.")


def _inner_file(stream: IO[bytes], size: int) -> IO[bytes] | gzip.GzipFile | None:
    start = _start(stream)
    if _COMPRESSED.match(start):
        if start[0] == 0x1F:
            return gzip.open(stream)
        return bz2.open(stream) if start.startswith(b"BZh") else lzma.open(stream)
    if not start.startswith(workbook.ZIP_SIGNATURES):
        return None
    archive = zipfile.ZipFile(stream)
    check_expansion(size, sum(entry.file_size for entry in archive.infolist()))
    if workbook.ZIP_ENTRIES & set(archive.namelist()):
        return None
    names = [name for name in archive.namelist() if not _is_hidden_or_folder(name)]
    if len(names) != 1:
        found = f"{len(names)} files ({quote_some(names)})" if names else "no file"
        raise InputError(f"The zip archive holds {found}; send one table by itself.")
    return archive.open(names[0])


def _is_hidden_or_folder(name: str) -> bool:
    hidden = any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    return hidden or name.endswith("/")
