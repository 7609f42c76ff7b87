"""Parse a block of CSV with polars, unless polars would refuse it or might misread it."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ensemble_core.tables import bulk
from ensemble_core.tables.formats.csv.dialect import Dialect
from ensemble_core.tables.formats.head import Row, transposed
from ensemble_core.tables.formats.header import Header
from ensemble_core.tables.values.numbers import plain_pattern

# This maps the position of each numeric column to its dtype.
Numbers = dict[int, type[pl.DataType]]


class FastParser:
    def __init__(
        self, dialect: Dialect, header: Header, head: Sequence[Row], mark: str | None
    ) -> None:
        self._dialect, self._head, self._mark = dialect, head, mark
        self._is_able = not (dialect.separator == " " or dialect.escape or header.margin)
        self._width = len(header.names)
        self._fields = max(self._width, min((len(row.cells) for row in head), default=0))

    def plain_numbers(self) -> Numbers:
        """Find the columns that start as plain numbers, which polars can parse directly."""
        if not self._is_able or self._width == 1:
            return {}
        numbers: Numbers = {}
        integers, decimals = (
            re.compile(f"(?:(?:{plain_pattern(mark)})?\n)*+") for mark in (None, self._mark)
        )
        for position, cells in enumerate(transposed(self._head)[: self._width]):
            lines = "\n".join((*cells, ""))
            if any(cells) and integers.fullmatch(lines):
                numbers[position] = pl.Int64
            elif any(cells) and decimals.fullmatch(lines) and not _may_be_codes(cells, lines):
                numbers[position] = pl.Float64
        return numbers

    def parse(self, data: bytes, numbers: Numbers) -> pl.DataFrame | None:
        dialect, width = self._dialect, self._width
        separator, quote = dialect.separator.encode(), dialect.quote.encode()
        if not self._is_able or (
            quote in data and not _quotes_whole_values(data, quote, separator)
        ):
            return None
        # Whole numbers come as text, so that a leading zero is seen.
        schema = {
            str(i): pl.Float64 if numbers.get(i) is pl.Float64 else pl.String
            for i in range(self._fields)
        }
        # A header of our own fixes the width, and keeps polars from taking data for an archive.
        header = dialect.separator.join(schema).encode()
        end = len(data) - len(data[-99:]) + len(data[-99:].rstrip(b"\r\n"))
        text = b"\n".join([header, memoryview(data)[:end], b""])
        has_commas = self._mark == "," and pl.Float64 in numbers.values()
        try:
            frame = pl.read_csv(
                text,
                schema=schema,
                separator=dialect.separator,
                quote_char=dialect.quote,
                decimal_comma=has_commas,
            )
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return None
        # With decimal commas polars still takes a point for one, though it may mark thousands.
        if has_commas and b"." in data and count(data, b".") != _points_in_text(frame):
            return None
        if not self._has_even_rows(frame, text):
            return None
        integers = [position for position, dtype in numbers.items() if dtype is pl.Int64]
        try:
            return bulk.changed(frame[:, :width], integers, _as_integers)
        except (ValueError, pl.exceptions.InvalidOperationError):
            return None

    def _has_even_rows(self, frame: pl.DataFrame, text: bytes) -> bool:
        last, *extras = map(frame.to_series, range(self._width - 1, self._fields))
        if any(extra.null_count() < frame.height for extra in extras):
            return False
        # polars pads a short row silently. A full row with no last value ends in a separator.
        gaps = last.null_count() if self._width > 1 else 0
        ending = self._dialect.separator.encode() * (len(extras) + 1)
        return not gaps or gaps == text.count(ending + b"\n") + text.count(ending + b"\r\n")


def _may_be_codes(cells: Sequence[str], lines: str) -> bool:
    """Codes such as 3.1 and 3.10 must come as text. They are short, and vary in length or recur."""
    if re.search(r"[.,]\d{4}", lines):
        return False
    has_both = re.search(r"[.,]\d+0\n", lines) and re.search(r"[.,]\d\n", lines)
    return bool(has_both) or 2 * len(set(cells)) <= len(cells)


def count(data: bytes, byte: bytes) -> int:
    """Count one byte, several times quicker than `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == byte[0])) if byte in data else 0


def _quotes_whole_values(data: bytes, quote: bytes, separator: bytes) -> bool:
    """Any other use of quotation marks is read one way by polars, and another by `csv`."""
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes == quote[0])
    outside = np.concatenate([marks[::2] - 1, marks[1::2] + 1]).clip(0, len(data) - 1)
    return len(marks) % 2 == 0 and not codes[outside].tobytes().strip(separator + quote + b"\r\n")


def _points_in_text(frame: pl.DataFrame) -> int:
    points = pl.col(pl.String).str.count_matches(".", literal=True).sum()
    return sum(series.item() for series in frame.select(points))


def _as_integers(texts: pl.Series) -> pl.Series:
    if (texts.str.starts_with("0") & (texts != "0")).any():
        raise ValueError("A leading zero marks a code.")
    return texts.cast(pl.Int64).shrink_dtype()
