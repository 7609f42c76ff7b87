"""Settle once, for a whole file, how it spells the columns that a model reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.tables import bulk
from ensemble_core.tables.day_order import (
    ORDERED,
    DayEvidence,
    agreed_order,
    check_order,
    day_order,
)
from ensemble_core.tables.known import Known
from ensemble_core.tables.marks import MarkEvidence, known_marks, with_decimal
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values.numbers import AMBIGUOUS
from ensemble_core.tables.values.text import Spelling


def settled(cells: Cells, known: Known) -> Cells:
    """Give the cells their `spellings`, unless they are a batch of a file that has them."""
    if cells.spellings is not None and cells.spellings.keys() >= known.columns.keys():
        return cells
    whole = [cells] if _has_doubts(cells, known) else []
    return replace(cells, spellings=_spellings(cells, whole, known))


def settled_batches(read: Callable[[], Iterator[Cells]], known: Known) -> Iterator[Cells]:
    """Yield the batches of `read`. Only if one raises doubts is a long file read a second time."""
    batches = read()
    cells, spellings, is_final = next(batches, None), None, False
    while cells is not None:
        following = next(batches, None)
        if not is_final and (is_final := _has_doubts(cells, known)):
            is_whole = spellings is None and following is None
            earlier, spellings = (
                spellings,
                _spellings(cells, [cells] if is_whole else read(), known),
            )
            if earlier and any(
                each.thousands == "," != spellings[name].thousands for name, each in earlier.items()
            ):
                raise InputError(
                    "Decimal commas first appear far into the file, which leaves values such as "
                    "1.234 unclear; set `decimal` to '.' or ',' to say which is the decimal mark."
                )
        spellings = spellings or _spellings(cells, [], known)
        yield replace(cells, spellings=spellings)
        cells = following


def _written(cells: Cells, known: Known) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
    """Return the known columns of numbers, and those of dates, whose text may show a spelling."""
    texts = {n: s for n, s in known.columns_in(cells).items() if s.dtype == pl.String}
    numbers = {n: s for n, s in texts.items() if known.columns[n].type == "number"}
    dates = {n: s for n, s in texts.items() if known.columns[n].type == "datetime"}
    return numbers if cells.is_grid and not cells.decimal else {}, dates


def _by_mark(numbers: dict[str, pl.Series], known: Known) -> Iterator[tuple[str, pl.Series]]:
    """Join the columns that had the same thousands mark at training, and yield it with them."""
    groups = defaultdict(list)
    for name, series in numbers.items():
        groups[known.columns[name].spelling.thousands].append(series)
    for mark, group in groups.items():
        for batch in bulk.batches(group, len(group[0])):
            yield mark, bulk.end_to_end(batch)


def _has_doubts(cells: Cells, known: Known) -> bool:
    numbers, dates = _written(cells, known)
    foreign = "," if cells.separator == "," else r",|\..*\."
    return any(
        series.str.contains(foreign if mark == "," else "[.,]").any()
        for mark, series in _by_mark(numbers, known)
    ) or any(series.str.contains(ORDERED).any() for series in dates.values())


def _spellings(first: Cells, whole: Iterable[Cells], known: Known) -> dict[str, Spelling]:
    marks: dict[str, MarkEvidence] = defaultdict(MarkEvidence)
    days: dict[str, DayEvidence] = defaultdict(DayEvidence)
    unclear: set[str] = set()
    for cells in whole:
        numbers, dates = _written(cells, known)
        for mark, series in _by_mark(numbers, known):
            marks[mark].add(series)
        for name, series in numbers.items():
            may_be = name not in unclear and marks[known.columns[name].spelling.thousands].ambiguous
            if may_be and series.str.contains(AMBIGUOUS).any():
                unclear.add(name)
        for name, series in dates.items():
            days[name].add(series)

    spellings = {}
    for name, column in known.columns.items():
        spelling = column.spelling
        if spelling.rescales and not first.is_grid:  # A JSON row does not depend on the others.
            spelling = replace(spelling, rescales=False)
        if first.decimal:
            spelling = with_decimal(spelling, first.decimal)
        elif name in unclear:
            spelling = known_marks(name, spelling, marks, first.separator)
        if column.type == "datetime":
            spelling = replace(spelling, dayfirst=_day_order(name, days, known, first.dayfirst))
        if missing := first.missing_in(name):
            spelling = replace(spelling, missing=tuple(sorted({*spelling.missing, *missing})))
        spellings[name] = spelling
    return spellings


def _day_order(
    name: str, days: dict[str, DayEvidence], known: Known, stated: bool | None
) -> bool | None:
    def expected(name: str) -> bool | None:
        return known.columns[name].spelling.dayfirst if stated is None else stated

    own, order = days[name], expected(name)
    if order is None:
        return day_order(name, own, None, agreed_order(list(days.values())))
    alike = [own] if stated is not None else [days[n] for n in days if expected(n) == order]
    check_order(name, own, alike, order)
    return order
