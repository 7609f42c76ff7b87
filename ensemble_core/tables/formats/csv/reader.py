"""CSV and its relatives.

polars reads the file a block at a time. A block that it refuses, or might misread, goes to
Python's `csv` module, which is slower but forgives more and can name the line at fault.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from typing import IO

import polars as pl

from ensemble_core import threads
from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import counted
from ensemble_core.tables.formats.body import Body
from ensemble_core.tables.formats.csv.dialect import Lines, sniff, stated_separator
from ensemble_core.tables.formats.csv.fast_path import FastParser, count
from ensemble_core.tables.formats.footer import FOOTER_ROWS
from ensemble_core.tables.formats.head import COMMENT_MARKS, Row, head_size, transposed
from ensemble_core.tables.formats.header import find_header
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import MAX_ABSENT_CELLS, MAX_LINE_BYTES, check_shape
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells, usual_mark
from ensemble_core.tables.values.text import clean, clean_all

BLOCK_BYTES = 8 * 2**20
# The table is sought in this many lines, blank ones included.
HEAD_LINES = 20_000

_EMPTY = re.compile(rb"(?:^|\n)\r?\n")


def read(
    stream: IO[bytes], options: ReadOptions, purpose: Purpose, known: Known | None
) -> Iterator[Cells]:
    file = _File(stream, options, known)
    if purpose is Purpose.BATCHES:
        yield from file.batches()
        return
    plain = file.plain_blocks() if purpose is Purpose.TYPING else None
    blocks = plain or list(file.blocks())
    yield file.finish(pl.concat(blocks, how="vertical_relaxed", rechunk=False))


class _File:
    def __init__(self, stream: IO[bytes], options: ReadOptions, known: Known | None) -> None:
        self.stream, self.options = stream, options
        origin = stream.tell()
        first = [
            *islice((line for line in islice(Lines(stream, 1), HEAD_LINES) if line.strip()), 100)
        ]
        stated = stated_separator(first[0]) if first else None
        self.dialect = sniff(_within(first[bool(stated) :], 2**18), stated)

        stream.seek(origin)
        lines, head, offsets = Lines(stream, 1), [], {}
        offset, filled = origin, 0
        for number, record in islice(lines.records(self.dialect), HEAD_LINES):
            check_shape(1, len(record))
            row = Row(number, clean_all(record), lines.number - number)
            if row.filled and stated:
                stated = None
            else:
                offsets[number] = offset
                head.append(row)
                filled += bool(row.filled)
            offset = stream.tell()
            if filled >= head_size(len(record)):
                break
        self.keeps_blank_lines = _has_blank_records(head, known)
        head = [
            row
            for row in head
            if row.filled or len(row.cells) > 1 or row.cells == [""] or self.keeps_blank_lines
        ]
        self.header = find_header(head, options.header, "Line", known)
        self.first_line = self.header.first_line
        if len(self.header.names) == 1:
            # Quoted blanks directly under the header are rows too.
            while self.first_line - 1 in {row.line for row in head if row.cells == [""]}:
                self.first_line -= 1
        self.start = offsets[self.first_line]
        head = [row for row in head if row.line >= self.first_line and row.filled]
        self.body = Body(self.header, transposed(head), known, self.dialect.separator)
        mark = usual_mark(options.decimal or self.body.decimal, self.dialect.separator)
        self.fast = FastParser(self.dialect, self.header, head, mark)
        self.short_lines: list[int] = []

    def batches(self) -> Iterator[Cells]:
        held = None
        for block in self.blocks():
            if held is not None:
                # The last rows wait, in case they are the footer.
                ready = max(held.height - FOOTER_ROWS, 0)
                if (cells := self.body.batch(held.head(ready))).rows or cells.warnings:
                    yield cells
                block = pl.concat([held.slice(ready), block])
            held = block
        assert held is not None
        yield self.finish(held)

    def finish(self, frame: pl.DataFrame) -> Cells:
        if self.body.keeps_all and frame.width == 1:
            # Empty lines are null, and at the end of a file they are not records.
            filled = frame.to_series().is_not_null().arg_true()
            frame = frame.head(filled[-1] + 1 if len(filled) else 0)
        if short := self.short_lines:
            message = (
                f"{counted(len(short), 'line')} had fewer values than the table has columns "
                f"(first at line {short[0]}); the last columns were taken as missing."
            )
            self.body.notices.append(Notice("short_rows", message))
        return self.body.last(frame)

    def plain_blocks(self) -> list[pl.DataFrame] | None:
        """Parse blocks in parallel. Return None if a numeric column holds anything else."""
        numbers = {} if self.options.types else self.fast.plain_numbers()
        frames, line = [], self.first_line
        self.stream.seek(self.start)
        unread = iter(self._next_block, b"")
        while numbers and (some := list(islice(unread, min(threads.available(), 4)))):
            for data in some:
                line += self._count_lines(data, line)
            if any(not data.endswith(b"\n") for data in some[:-1]) or self._is_cut(some[-1]):
                return None
            parse = partial(self.fast.parse, numbers=numbers)
            for frame in threads.parallel_map(parse, some, threads.available()):
                if frame is None:
                    return None
                frames.append(frame)
        return frames

    def blocks(self) -> Iterator[pl.DataFrame]:
        stream, line = self.stream, self.first_line
        stream.seek(self.start)
        self.short_lines = []
        while data := self._next_block():
            start, lines = stream.tell() - len(data), self._count_lines(data, line)
            # polars takes an empty line for a row in some places, and skips it in others.
            is_unsure = self.body.keeps_all and len(self.header.names) == 1 and _EMPTY.search(data)
            frame = None if self._is_cut(data) or is_unsure else self.fast.parse(data, {})
            if frame is not None:
                line += lines
            else:
                stream.seek(start)
                frame, line = self._parse_carefully(line, start + len(data))
            yield frame

    def _count_lines(self, data: bytes, line: int) -> int:
        lines = count(data, b"\n")
        check_shape(line + lines, len(self.header.names))
        if lines * len(self.header.names) > len(data) + MAX_ABSENT_CELLS:
            raise InputError(
                f"The lines from {line} on have far fewer values than the header has names; "
                "give each row a value or a separator for every column."
            )
        return lines

    def _is_cut(self, latest: bytes) -> bool:
        return not latest.endswith(b"\n") and bool(self.stream.read(1))

    def _next_block(self) -> bytes:
        """Read up to a line end outside quotation marks, if there is one nearby."""
        start, quote = self.stream.tell(), self.dialect.quote.encode()
        self.stream.seek(start + BLOCK_BYTES)
        size = BLOCK_BYTES + len(self.stream.readline(MAX_LINE_BYTES))
        self.stream.seek(start)
        parts = [self.stream.read(size)]
        quotes = count(parts[0], quote)
        while quotes % 2 and len(parts) < 1_000:
            parts.append(self.stream.readline(MAX_LINE_BYTES))
            quotes += parts[-1].count(quote)
        return b"".join(parts)

    def _parse_carefully(self, line: int, end: int) -> tuple[pl.DataFrame, int]:
        lines, rows = Lines(self.stream, line), []
        full = self.header.margin + len(self.header.names)
        for number, record in lines.records(self.dialect):
            if record and len(record) != full and _is_comment(record):
                record = [*[""] * self.header.margin, f"# {record[0].lstrip('#/ ')}…"]
            elif 0 < len(record) < full and _is_data(record):
                self.short_lines.append(number)
            is_empty = not record or (len(record) == 1 < full and not clean(record[0]))
            if not (is_empty and self.body.keeps_all) or self.keeps_blank_lines:
                rows.append(self.header.fit(record, number))
            if self.stream.tell() >= end:
                break
        columns = enumerate(zip(*rows, strict=True) if rows else [()] * len(self.header.names))
        frame = pl.DataFrame({str(i): pl.Series(cells, dtype=pl.String) for i, cells in columns})
        return (
            frame.select(pl.all().replace("", None)) if frame.width > 1 else frame
        ), lines.number


def _has_blank_records(head: list[Row], known: Known | None) -> bool:
    """In one column, an empty line is a missing value, unless the whole file is double-spaced."""
    if not (known and known.every_record) or any(len(row.cells) > 1 for row in head):
        return False
    return any(above.filled and row.filled for above, row in pairwise(head))


def _within(lines: list[str], characters: int) -> list[str]:
    """Return the first lines that fit in `characters`, and at least five."""
    return lines[: max(5, characters // max(map(len, lines), default=1))]


def _is_comment(record: list[str]) -> bool:
    return record[0].startswith(COMMENT_MARKS) or (len(record) == 1 and record[0].startswith("#"))


def _is_data(record: list[str]) -> bool:
    filled = [cell for cell in map(clean, record) if cell]
    return len(filled) > 1 or (len(filled) == 1 and not re.search(r"[\s`]", filled[0]))
