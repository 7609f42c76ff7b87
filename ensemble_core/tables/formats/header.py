"""Find where a table starts, below any titles, and whether its first row is a header."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import counted, quote_some
from ensemble_core.tables.formats.head import DataShape, Row
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.names import folded, numbered, unique_names
from ensemble_core.tables.values.kinds import kind_of
from ensemble_core.tables.values.numbers import CURRENCY, parse_number
from ensemble_core.tables.values.text import to_text

# The header may lie this many rows below the first wide row.
PREAMBLE_ROWS = 30

# Any word could be a unit, so only the usual ones tell a row of units from a row of names.
_UNIT_CELL = re.compile(
    rf"[(\[]\D.*[)\]]|{CURRENCY}|%|[mkµ]?g|lbs?|oz|t|[cmkµn]?m[²³23]?|mi|ft|in|sq ?ft|ha|m?[lL]"
    r"|°[CF]?|℃|[kM]?Wh?|k?V|k?Hz|[kKMGT]B|ms|s|sec|min|h|hrs?|km/h|m/s|mph|h?Pa|bar|psi|kcal"
    r"|(?:hour|day|week|month|year)s?"
)
# The reader gives such names to columns whose own are blank or repeated.
_NUMBERED = re.compile(r"(.+)_\d+")
_RULE_CELL = re.compile(r":?[-=+]{3,}:?")


@dataclass(frozen=True)
class Header:
    names: list[str]
    # These are the header's cells as written, or None if there is no header.
    written: list[str] | None
    margin: int  # This many empty columns lie to the left.
    first_line: int
    notices: list[Notice]
    line_word: str  # Messages say "Line" for text and "Row" for a sheet.

    def fit(self, row: Sequence[Any], line: int) -> Sequence[Any]:
        """Pad or trim the row to one cell for each column. Refuse extra values."""
        start, end = self.margin, self.margin + len(self.names)
        if len(row) == end and not start:
            return row
        if extra := [value for value in (*row[:start], *row[end:]) if to_text(value)]:
            raise InputError(
                f"{self.line_word} {line} has more values than the table's "
                f"{counted(len(self.names), 'column')} ({quote_some(extra)} left over); remove "
                "them, name their column, or put quotes around a value that holds the separator."
            )
        inside = row[start:end]
        return [*inside, *[None] * (end - start - len(inside))]


def find_header(
    rows: list[Row], header: bool | None, line_word: str, known: Known | None
) -> Header:
    """Find the header among the first rows. A blank one must be a record, not an empty line."""
    keeps_all = bool(known and known.every_record)
    records, rows = rows, [row for row in rows if row.filled]
    if not rows:
        raise InputError("The file is empty; send a table with a header and at least one row.")
    check_shape(1, max(len(row.cells) for row in rows))
    shape = DataShape(rows)
    start = _named_row(rows, known) if known and header is not False else None
    if start is not None:
        header = True
    else:
        start = _first_row(rows, shape, header)
    named = _is_header(rows[start], rows[start + 1 :], shape) if header is None else header
    if keeps_all and not named:
        start = _first_row(rows, shape, header=False)
    first, below = rows[start], rows[start + 1 :]
    skipped, notices = rows[:start], []
    if named:
        while below and _is_under_header(below[0], shape):
            if keeps_all and set(below[0].filled) == {"-"}:
                break
            skipped, below = [*skipped, below[0]], below[1:]
        if keeps_all:
            last = max(row.line for row in (first, *skipped))
            below = [row for row in records if row.line > last]
        if not below:
            raise InputError(
                "The table is empty: it has a header but no rows; add some, or set `header` to "
                "false if that line is data.",
                [{"header": False}],
            )
        if header is None and shape.count_fits(first)[0]:
            message = f"{line_word} {first.line} was taken for column names, though it has numbers"
            message += "; if it is data, set `header` to false."
            notices.append(Notice("header", message, fixes=[{"header": False}]))
    elif header is None:
        message = f"{line_word} {first.line} looks like data, so the columns were numbered"
        message += "; if it is names, set `header` to true."
        notices.append(Notice("no_header", message, fixes=[{"header": True}]))
    if skipped:
        what = quote_some([row.text for row in skipped])
        message = f"Left out {counted(len(skipped), 'line')} above the data: {what}."
        notices.append(Notice("skipped_rows", message))

    data = below if named else [first, *below]
    margin, end = _extent(first, [row for row in data if row.filled] or [first], named)
    if not named:
        if known and (width := len(first.cells)) in map(len, known.layouts):
            margin, end = 0, width  # An empty column at either side still has its place.
        line = records[0].line if keeps_all and not skipped else first.line
        return Header(numbered(end - margin), None, margin, line, notices, line_word)
    written = [first.cell(position) for position in range(margin, end)]
    if written[0].startswith("# ") and len(written) > 1 and " " not in written[0][2:]:
        written[0] = written[0][2:]  # numpy writes its header as a comment.
    names, renamed = unique_names(written)
    return Header(names, written, margin, data[0].line, notices + renamed, line_word)


def _named_row(rows: list[Row], known: Known) -> int | None:
    """Return the position of the fullest row that has the names which the model knows."""
    stems = {"column", *(known.layouts[0] if known.layouts else ())}
    wanted = {
        folded(name)
        for name in known.columns
        if not ((found := _NUMBERED.fullmatch(name)) and found[1] in stems)
    }
    # Names that are numbers may turn up among the data too, so no row above may be as full.
    are_words = any(kind_of(name) == "word" for name in wanted)
    best, fullest = None, 0
    for position, row in enumerate(rows if wanted else ()):
        if len(row.filled) > fullest and len(row.filled) >= len(wanted):
            if wanted <= {folded(cell) for cell in (*row.filled, row.filled[0].removeprefix("#"))}:
                best = position
            elif best is not None:
                break
            if best is not None or not are_words:
                fullest = len(row.filled)
    return best


def _first_row(rows: list[Row], shape: DataShape, header: bool | None) -> int:
    """Return the position of the header, or of the first row of data if there is none."""
    best = next((i for i, row in enumerate(rows) if not shape.is_title(row)), 0)
    if header is False:
        while best and _may_be_sparse_row(rows[best - 1], rows[best], shape):
            best -= 1
        return best
    for position in range(best + 1, min(len(rows) - 1, best + PREAMBLE_ROWS)):
        if _is_better_header(rows, position, best, shape):
            best = position
    if not best or shape.is_names(rows[best]):
        return best
    # A header with few names looks like a title, until no other header turns up.
    above = rows[best - 1]
    if above.is_comment or above.filled[0].endswith(":") or shape.count_fits(above)[0]:
        return best
    if not above.cells[0] and _may_be_sparse_row(above, rows[best], shape):
        return best - 1
    spans = len(above.filled) > 1 or len(above.cells) == shape.width == 2
    return best - 1 if spans and not _is_header(rows[best], rows[best + 1 :], shape) else best


def _is_better_header(rows: list[Row], position: int, best: int, shape: DataShape) -> bool:
    """Details of an export, or a row of group names, can be as wide as the names below them."""
    above, row, below = rows[position - 1 : position + 2]
    if row.is_comment or row.cells == rows[best].cells or not shape.is_names(row):
        return False
    if shape.is_title(row) or _is_under_header(row, shape):
        return False
    between = rows[best + 1 : position]
    is_data = all(not shape.count_fits(other)[1] and not shape.is_title(other) for other in between)
    if (len(between) > 1 and is_data) or _recurs(row, rows[position + 1 :], shape):
        return False
    gain = len(set(row.filled)) - len(set(rows[best].filled))
    set_apart = not row.follows(above) and below.follows(row)
    return gain > 0 or (above.is_comment and rows[best].is_comment) or (gain == 0 and set_apart)


def _may_be_sparse_row(row: Row, below: Row, shape: DataShape) -> bool:
    return below.follows(row) and len(row.cells) == shape.width and not shape.count_fits(row)[1]


def _is_header(row: Row, below: list[Row], shape: DataShape) -> bool:
    fitting, strange = shape.count_fits(row)
    recurs = _recurs(row, below, shape)
    if strange:
        return not (recurs and fitting > strange)
    if fitting:
        return not recurs and _numbers_are_names(row, below, shape)
    return not recurs or len(row.filled) < 2


def _recurs(row: Row, below: list[Row], shape: DataShape) -> bool | None:
    """Check whether the row's values recur in the categorical columns, if there are any."""
    others = [other for other in below if other.cells != row.cells] or below
    verdicts = []
    for position in range(len(row.cells)):
        if position not in shape.kinds and row.cells[position]:
            seen = {other.cell(position) for other in others}
            if 3 * len(seen) <= len(others):
                verdicts.append(row.cells[position] in seen)
    if not verdicts:
        return None
    needed = 0.5 if shape.kinds else 0.75
    return sum(verdicts) > needed * len(verdicts) and bool(shape.kinds or len(verdicts) > 1)


def _numbers_are_names(row: Row, below: list[Row], shape: DataShape) -> bool:
    """Check for years, positions or wavelengths in a row, above values that are unlike them."""
    positions = [position for position in shape.kinds if row.cell(position)]
    names = [parse_number(row.cell(position)) for position in positions]
    numbers = [number for number in names if number is not None]
    if len(numbers) < len(names) or not below:
        return False
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    are_years = all(re.fullmatch(r"(19|20)\d\d", row.cell(position)) for position in positions)
    is_count = len(numbers) > 1 and numbers == list(range(len(numbers)))
    has_words = len(row.filled) > len(numbers)
    is_series = len(steps) == 1 and 0 not in steps and len(numbers) > (2 if has_words else 7)
    if not (are_years or is_count or is_series):
        return False
    if is_series and _recurs(row, below, shape) is False:
        return True
    unlike = 0
    for position, number in zip(positions, numbers, strict=True):
        values = [v for other in below if (v := parse_number(other.cell(position))) is not None]
        low, high = min(values, default=number), max(values, default=number)
        reach = max(high - low, 200 if are_years else 0)
        fractional = 2 * sum(not value.is_integer() for value in values) > len(values)
        unlike += (fractional and number.is_integer()) or not low - reach <= number <= high + reach
    return 2 * unlike >= len(numbers) or (is_count and len(numbers) > 4)


def _is_under_header(row: Row, shape: DataShape) -> bool:
    """Check for a row of units, or a ruled line."""
    if all(map(_RULE_CELL.fullmatch, row.filled)):
        return True
    # Dashes mean no unit, unless data has them.
    if len(row.filled) > 1 and set(row.filled) == {"-"}:
        return sum("-" in other.cells for other in shape.rows) == 1 and len(shape.rows) > 5
    if not shape.is_names(row):
        return False
    cells = {i: cell for i, cell in enumerate(row.cells) if kind_of(cell) != "missing"}
    units = [i for i, cell in cells.items() if _UNIT_CELL.fullmatch(cell)]
    only_over_values = cells.keys() <= shape.kinds.keys() and len(cells) > 1
    mostly_units = 2 * len(units) > len(cells) and any(i in shape.kinds for i in units)
    return mostly_units or (only_over_values and bool(units))


def _extent(first: Row, data: list[Row], named: bool) -> tuple[int, int]:
    """Return the start and end of the table's columns, without empty ones at either side."""
    margin = min(row.cells.index(row.filled[0]) for row in (first, *data))
    ends = sorted(row.end for row in (first, *data))
    usual = statistics.median_high(len(row.cells) for row in data)
    if not named:
        return margin, min(ends[-1], usual)
    # A last column without a name counts if more than the odd row has a value in it.
    often = ends[min(len(ends) * 9 // 10, len(ends) - 2)]
    return margin, max(first.end, min(often, len(first.cells)))
