"""Bytes to text: every text format is read as UTF-8 with lines that end in a line feed."""

import codecs
import io
import re
import tempfile
from contextlib import ExitStack
from typing import IO

import charset_normalizer
import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.tables.phrases import quote

WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# With more than these, short files in the commonest encoding are guessed wrongly.
LEGACY_ENCODINGS = ["cp1252", "gb18030"]
_BLOCK = 2**20
_LONE_RETURN = re.compile(rb"\r[^\n]")
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x19]")


class NotText(Exception):
    """The bytes are not text in any encoding that can be detected."""


def as_utf8(
    stream: IO[bytes], encoding: str | None, scratch: ExitStack
) -> tuple[IO[bytes], list[Notice]]:
    """The stream itself if it is in that form already, placed after any byte-order mark."""
    notices = []
    if encoding is None:
        evidence, ready = _survey(stream)
        encoding = _guess(evidence) if evidence else "utf_8"
        if not encoding.startswith("utf"):
            line = quote(evidence.splitlines()[0].decode(encoding, "replace"))
            message = f"The text was read as {encoding}; if {line} looks wrong, set `encoding`."
            notices.append(Notice("encoding", message))
    else:
        ready = False
    text = stream if ready else _recoded(stream, encoding, scratch)
    text.seek(0)
    start = text.read(4096)
    if len(_CONTROLS.findall(start)) > len(start) / 50:
        raise NotText
    text.seek(len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0)
    return text, notices


def _survey(stream: IO[bytes]) -> tuple[bytes, bool]:
    """The first bytes that are not UTF-8, if any, and whether the file can be read as it is."""
    stream.seek(0)
    start = stream.read(_BLOCK)
    if _is_wide(start[: 2**16]):
        return start[: 2**16], False
    stream.seek(0)
    ready = True
    while block := stream.read(_BLOCK):
        block += stream.readline(_BLOCK)
        if not block.isascii():
            block += _rest_of_character(stream)
            try:
                pl.Series([block]).cast(pl.String)  # far quicker than decoding
            except pl.exceptions.ComputeError:
                lines = [line for line in block.splitlines() if not line.isascii()]
                return b"\n".join(lines[:500]), False
        ready = ready and not (b"\r" in block and _LONE_RETURN.search(block))
    return b"", ready


def _rest_of_character(stream: IO[bytes]) -> bytes:
    ahead = stream.read(3)
    beyond = len(ahead.lstrip(bytes(range(0x80, 0xC0))))
    stream.seek(-beyond, io.SEEK_CUR)
    return ahead[: len(ahead) - beyond]


def _is_wide(start: bytes) -> bool:
    return start.count(0) > len(start) / 10 or start.startswith((b"\xff\xfe", b"\xfe\xff"))


def _guess(evidence: bytes) -> str:
    candidates = WIDE_ENCODINGS if _is_wide(evidence) else LEGACY_ENCODINGS
    best = charset_normalizer.from_bytes(evidence, cp_isolation=candidates, threshold=1).best()
    if best is None:
        raise NotText
    return best.encoding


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
