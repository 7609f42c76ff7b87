"""Convert a text file to UTF-8 with lines that end in a line feed, which every parser expects."""

import codecs
import io
import re
import tempfile
from contextlib import ExitStack
from typing import IO

import chardet

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote

_UTF_8 = ["ascii", "utf-8", "utf-8-sig"]
# With more legacy encodings than these two, short Windows-1252 files are guessed wrongly.
_LEGACY = ["cp1252", "gb18030"]
ENCODINGS = [*_UTF_8, "utf-16", "utf-16-le", "utf-16-be", "utf-32", *_LEGACY]

_BLOCK = 2**20
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
_LONE_RETURN = re.compile(rb"\r[^\n]")
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")


class NotText(Exception):
    """The bytes are not text."""


def as_utf8(
    stream: IO[bytes], encoding: str | None, scratch: ExitStack
) -> tuple[IO[bytes], list[Notice]]:
    """Return the text, positioned after any byte-order mark. It is copied only if it changes."""
    notices = []
    if encoding is None:
        sample = _sample(stream)
        guess = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)
        encoding = guess["encoding"] or "utf-8"
        if encoding in _LEGACY:
            line = next(filter(_NOT_ASCII.search, sample.splitlines()), b"")
            shown = quote(line.decode(encoding, "replace"))
            message = f"The text was read as {encoding}; if {shown} looks wrong, set `encoding`."
            notices.append(Notice("encoding", message))
    if encoding not in _UTF_8 or not _needs_no_copy(stream):
        stream = _recoded(stream, encoding, scratch)
    stream.seek(0)
    start = stream.read(4096)
    if len(_CONTROLS.findall(start)) > len(start) / 50:
        raise NotText
    stream.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
    return stream, notices


def _sample(stream: IO[bytes]) -> bytes:
    """Return the bytes around the first one that is not ASCII, which may lie far into the file."""
    start = stream.seek(0)
    while block := stream.read(_BLOCK):
        if not block.isascii() and (found := _NOT_ASCII.search(block)):
            # A multiple of four never splits a UTF-16 or UTF-32 code unit.
            start = max(stream.tell() - len(block) + found.start() - 1024, 0) // 4 * 4
            break
    stream.seek(start)
    return stream.read(2**16).rstrip(b"\x1a")  # Old programs end a text file with Ctrl-Z.


def _needs_no_copy(stream: IO[bytes]) -> bool:
    stream.seek(0)
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        while block := stream.read(_BLOCK) + stream.readline(_BLOCK):
            decoder.decode(block)
            if b"\r" in block and _LONE_RETURN.search(block):
                return False
        decoder.decode(b"", final=True)
    except UnicodeError:
        return False
    return True


def _recoded(stream: IO[bytes], encoding: str, scratch: ExitStack) -> IO[bytes]:
    copy = scratch.enter_context(tempfile.SpooledTemporaryFile(16 * _BLOCK))  # noqa: SIM115
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding)
    except (LookupError, ValueError):
        raise InputError(
            f"{quote(encoding)} is not a known `encoding`; give one such as utf-8 or cp1252."
        ) from None
    try:
        with text:
            while block := text.read(_BLOCK):
                copy.write(block.encode())
    except UnicodeError:
        raise InputError(
            f"The file is not valid {encoding} text; set `encoding` to the one it was saved in."
        ) from None
    return copy
