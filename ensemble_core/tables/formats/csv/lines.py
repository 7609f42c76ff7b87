"""The lines and records of a text file, numbered so that an error can name its line."""

import csv
from collections.abc import Iterator
from typing import IO

from ensemble_core.errors import InputError
from ensemble_core.tables.formats.csv.dialect import Dialect
from ensemble_core.tables.limits import MAX_LINE_BYTES, too_long


class Lines:
    def __init__(self, stream: IO[bytes], number: int) -> None:
        self.stream = stream
        self.number = number  # of the next line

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
        """Each record with the number of its first line."""
        start, taken = self.number, []

        def keeping() -> Iterator[str]:
            for line in self:
                taken.append(line)
                yield line
            taken.append("")  # only an open quotation mark makes the parser ask past the end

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
