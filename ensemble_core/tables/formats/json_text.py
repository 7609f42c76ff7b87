"""JSON documents and JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import IO, Any, TypeGuard

import orjson

from ensemble_core.errors import InputError
from ensemble_core.phrases import quote_some
from ensemble_core.tables.formats.body import read_grid
from ensemble_core.tables.formats.records import RECORDS_AT_ONCE, RecordCollector
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import too_deep
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells, no_rows

BLOCK_BYTES = 2**18

# Spaces, commas, comment lines and Markdown fences may stand between values.
_GAP = r"(?:[\s,\x1e]|(?://|#|```)[^\n]*+)*+"
_SKIP = re.compile(_GAP)
_START = re.compile(
    r"(?:\s|(?://|# |```)[^\n]*+)*+" + r"""(?:\{\s*["'}]|\[\s*[-\d"\[\]{]|[{[]\s*$)"""
)
# Python's own parser keeps long integers exact, and takes the NaN that Python itself writes.
_DECODER = json.JSONDecoder()
# This `bytes.translate` table turns every digit into 0, keeps a point, and turns all else into a
# space.
_DIGITS = bytes(48 if 48 <= byte <= 57 else byte if byte == 46 else 32 for byte in range(256))


def matches(start: bytes) -> bool:
    return bool(_START.match(start.decode(errors="ignore")))


def read(
    stream: IO[bytes], options: ReadOptions, purpose: Purpose, known: Known | None
) -> Iterator[Cells]:
    origin = stream.tell()
    first = list(islice(_values(stream), 2))
    stream.seek(origin)
    collector = RecordCollector()
    if len(first) == 2 and isinstance(first[0], dict):
        if purpose is Purpose.BATCHES:
            # A key may first appear late, and every batch needs the same columns.
            for records in _in_groups(stream):
                collector.add(records)
                collector.clear()
            stream.seek(origin)
        for records in _in_groups(stream):
            collector.add(records)
            if purpose is Purpose.BATCHES:
                yield collector.cells()
                collector.clear()
        if purpose is not Purpose.BATCHES:
            yield collector.cells()
        return

    rows = _rows(first[0]) if len(first) == 1 else list(_values(stream))
    if not rows or not (known or any(rows)):
        raise no_rows()
    if all(isinstance(row, list) for row in rows):
        yield read_grid(rows, options, known, first_row=1)
    else:
        collector.add(rows)
        yield collector.cells()


def _in_groups(stream: IO[bytes]) -> Iterator[list[Any]]:
    values = _values(stream)
    while records := list(islice(values, RECORDS_AT_ONCE)):
        yield records


def _values(stream: IO[bytes]) -> Iterator[Any]:
    """Yield each JSON value, using orjson for as long as every line holds one value."""
    number, start = 1, stream.tell()
    while (lines := stream.readlines(BLOCK_BYTES)) and (values := _decode_quickly(lines)):
        yield from values
        number, start = number + len(lines), stream.tell()
    stream.seek(start)
    yield from _careful_values(stream, number)


def _decode_quickly(lines: list[bytes]) -> list[Any] | None:
    # orjson would round an integer past 64 bits.
    if b" " + b"0" * 19 in b"".join([b" ", *lines]).translate(_DIGITS):
        return None
    try:
        return list(map(orjson.loads, filterfalse(bytes.isspace, lines)))
    except orjson.JSONDecodeError:
        return None


def _careful_values(stream: IO[bytes], first_line: int) -> Iterator[Any]:
    """Parse a line at a time, until a value spans several lines."""
    for number, line in enumerate(stream, first_line):
        text = line.decode(errors="replace")
        try:
            try:
                yield from _decode(text)
            except json.JSONDecodeError:
                yield from _decode(text + stream.read().decode(errors="replace"))
        except json.JSONDecodeError as error:
            raise InputError(
                f"The JSON is not valid at line {number + error.lineno - 1}, column "
                f"{error.colno} ({error.msg.removesuffix(' at').lower()}); "
                "look for a missing quote or bracket, or a spare comma."
            ) from None
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            raise InputError(
                f"The JSON from line {number} has a number too long to read."
            ) from None


def _decode(text: str) -> list[Any]:
    values, position = [], 0
    while (position := _SKIP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        value, position = _DECODER.raw_decode(text, position)
        values.append(value)
    return values


def _rows(document: Any) -> list[Any]:
    """Return the rows of one document, in whichever of the usual shapes it has."""
    if not isinstance(document, dict):
        return document
    names, data = document.get("columns"), document.get("data", document.get("rows"))
    if _is_list_of(names, (str, int)) and _is_list_of(data, list):
        return [_record(names, row, number) for number, row in enumerate(data, 1)]
    if data == []:
        return []
    if _is_list_of(data, (dict, list)):
        return data
    lists = [key for key, value in document.items() if _is_list_of(value, dict)]
    if len(lists) > 1:
        raise InputError(f"The JSON holds several tables ({quote_some(lists)}); send one of them.")
    if lists:
        return document[lists[0]]
    columns = list(document.values())
    if _is_list_of(columns, list):
        if len(set(map(len, columns))) > 1:
            raise InputError("The JSON's columns differ in length; give each a value in every row.")
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if _is_list_of(columns, dict):
        if all(key.isdecimal() for key in document):
            return columns
        if all(key.isdecimal() for key in columns[0]):  # pandas writes this by default.
            index = dict.fromkeys(key for column in columns for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in index]
    return [document]


def _record(names: list[Any], row: list[Any], number: int) -> dict[str, Any]:
    if len(row) != len(names) or len(set(names)) != len(names):
        raise InputError(f"Row {number} does not have one value for each of the `columns`.")
    return dict(zip(names, row, strict=True))


def _is_list_of(value: Any, kind: type | tuple[type, ...]) -> TypeGuard[list[Any]]:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)
