"""Detect how a text file separates and quotes its values, and split it into records."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

from ensemble_core.errors import InputError
from ensemble_core.tables.formats.head import COMMENT_MARKS
from ensemble_core.tables.limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES, too_long
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.text import clean

# A tie goes to the earlier, because commas turn up in names and numbers too.
SEPARATORS = ("\t", ";", "|", ",")
# This stands in for the separator of a file with one column.
NO_SEPARATOR = "\x1f"

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=self.separator != NO_SEPARATOR,
            strict=strict,
        )


def stated_separator(line: str) -> str | None:
    """Return the separator that a first line such as `sep=;` states, as Excel does."""
    found = re.fullmatch(r'(?i)"?sep=([\t -~])"?[,;\t]*\s*', line)
    return found[1] if found and found[1] not in "\"'\\" else None


def sniff(lines: list[str], separator: str | None) -> Dialect:
    """Detect the dialect from the first lines of the file."""
    lines = [line for line in lines if line.strip() and not line.startswith("```")]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    text = "".join(lines)
    dialect = Dialect(separator or ",")
    in_apostrophes = re.compile(r"(?:^|[,;\t|] ?)'[^']*'(?:[,;\t|]|\s*$)")
    if '"' not in text and 2 * sum(bool(in_apostrophes.search(s)) for s in lines) > len(lines):
        dialect = replace(dialect, quote="'")
    elif re.search(r'[^\\]\\"[^",;\t|\r\n]', text) and not re.search(r'\w""\w|\\""\w', text):
        dialect = replace(dialect, escape="\\")
    return replace(dialect, separator=separator or _separator(lines, dialect))


def _separator(lines: list[str], dialect: Dialect) -> str:
    def rows_by(separator: str) -> list[list[str]]:
        try:
            return list(replace(dialect, separator=separator).split(lines))
        except csv.Error:
            return []

    # Each line may be one value that contains a separator, such as 1,5 or 31 Jan 2024.
    all_values = len(lines) > 1 and all(kind_of(clean(line)) != "word" for line in lines[1:])
    scores = {}
    for separator in (s for s in SEPARATORS if any(s in line for line in lines)):
        rows = rows_by(separator)
        if not rows:
            continue
        split = sum(len(row) > 1 for row in rows) / len(rows)
        even = _evenness(rows)
        heads_it = len(rows[0]) > 1 and len(rows[0]) == len(rows[len(rows) // 2])
        if len(rows[0]) > 1 or (not all_values and _ends_evenly(rows)):
            scores[separator] = split + even + heads_it + 2 * _share_of_values(rows)
    if scores:
        return max(scores, key=scores.__getitem__)
    rows = rows_by(" ")
    is_aligned = rows and len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    if is_aligned and not all_values and _share_of_values(rows) > 0.25:
        return " "
    return NO_SEPARATOR


def _evenness(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) / len(rows)


def _ends_evenly(rows: list[list[str]]) -> bool:
    """Check that a table follows the unsplit first line, and not prose with commas in it."""
    split = [position for position, row in enumerate(rows) if len(row) > 1]
    return (
        len(split) > 1
        and _evenness(rows[split[0] : split[-1] + 1]) > 0.7
        and (2 * len(split) > len(rows) - split[0])
    )


def _share_of_values(rows: list[list[str]]) -> float:
    """Return the share of numbers and dates in the text, which a wrong separator lowers."""
    cells = [clean(cell) for row in rows[-10:] if len(row) > 1 for cell in row[:30]]
    values = sum(len(cell) for cell in cells if kind_of(cell) not in ("word", "missing"))
    return values / max(sum(map(len, cells)), 1)


class Lines:
    def __init__(self, stream: IO[bytes], number: int) -> None:
        self.stream = stream
        self.number = number  # This is the next line's number, for error messages.

    def __iter__(self) -> Iterator[str]:
        while line := self.stream.readline(MAX_LINE_BYTES):
            if len(line) == MAX_LINE_BYTES:
                raise InputError(
                    f"Line {self.number} is longer than the limit of {MAX_LINE_BYTES >> 20} MB; "
                    "put each row on a line of its own."
                )
            self.number += 1
            yield line.decode(errors="replace")

    def records(self, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
        """Yield each record with the number of its first line."""
        start, taken = self.number, []

        def keeping() -> Iterator[str]:
            for line in self:
                taken.append(line)
                yield line
            taken.append("")  # Only an open quote makes the parser read past the end.

        try:
            for record in dialect.split(keeping()):
                if len(taken) > 1:
                    # A stray quotation mark must not swallow the rows that follow it.
                    list(dialect.split(taken, strict=True))
                yield start, record
                start = self.number
                taken.clear()
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(f"Line {start}") from None
            raise InputError(
                f"Line {start} opens a quotation mark that is not closed properly; "
                'close it, and write a quote inside a value as "".'
            ) from None
