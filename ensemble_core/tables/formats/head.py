"""The first rows of a file, and the width and column types that they show."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from ensemble_core.tables.values.kinds import Kind, kind_of
from ensemble_core.tables.values.numbers import are_bare

COMMENT_MARKS = ("# ", "##", "//")


def head_size(width: int) -> int:
    """Return how many rows to inspect when looking for the header."""
    return max(20, min(200, 40_000 // max(width, 1)))


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]  # They have been cleaned.
    lines: int = 1  # A row spans more lines if a cell has line breaks.

    @cached_property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def end(self) -> int:
        """Return the position after the last filled cell."""
        return len(self.cells) - self.cells[::-1].index(self.filled[-1])

    @property
    def text(self) -> str:
        return " ".join(self.filled)

    @property
    def is_comment(self) -> bool:
        return self.filled[0].startswith(COMMENT_MARKS)

    def follows(self, above: "Row") -> bool:
        """Check that no blank line comes between the two rows."""
        return self.line == above.line + above.lines

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


def transposed(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(row.cells for row in rows), fillvalue=""))


class DataShape:
    """The width and column types of the data, judged from the later of the sampled rows."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows = [row for row in rows if not row.is_comment] or rows
        self.filled = statistics.median_high(len(row.filled) for row in rows[len(rows) // 3 :])
        wide = [row for row in rows if 2 * len(row.filled) > self.filled]
        later = wide[max(len(wide) // 2, len(wide) - 20) :]
        self.width = max(len(row.cells) for row in later)
        # These columns hold numbers, dates or booleans, so a name in them stands out.
        self.kinds: dict[int, Kind] = {}
        self._fit_counts: dict[int, tuple[int, int]] = {}
        for position, cells in enumerate(transposed(later)):
            if are_bare(cells):
                self.kinds[position] = "number"
                continue
            kinds = Counter(map(kind_of, cells))
            del kinds["missing"]
            if kinds and 2 * kinds["word"] <= kinds.total():
                del kinds["word"]
                self.kinds[position] = kinds.most_common(1)[0][0]

    def count_fits(self, row: Row) -> tuple[int, int]:
        """Count the row's cells that fit their column's type, and those that do not."""
        if row.line not in self._fit_counts:
            fits = list(self._fits(row))
            self._fit_counts[row.line] = sum(fits), len(fits) - sum(fits)
        return self._fit_counts[row.line]

    def _fits(self, row: Row) -> Iterator[bool]:
        for position, usual in self.kinds.items():
            if (kind := kind_of(row.cell(position))) != "missing":
                yield kind == usual

    def is_names(self, row: Row) -> bool:
        fits = self._fits(row)
        return next(fits, True) is False and not any(fits)

    def is_title(self, row: Row) -> bool:
        first, filled = row.filled[0], len(row.filled)
        is_detail = filled == 2 and first.endswith(":") and not row.filled[1].endswith(":")
        if (
            is_detail
            or first.startswith("```")
            or (row.is_comment and filled < max(self.filled, 2))
        ):
            return True
        if 2 * filled > self.filled:
            return False
        fitting, strange = self.count_fits(row)
        is_sparse_data = fitting and not strange and len(row.cells) == self.width and row.cells[0]
        return not (is_sparse_data and 0 in self.kinds)
