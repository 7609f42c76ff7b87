"""Making one table of several, with columns matched by name and read alike."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote, quote_some
from ensemble_core.tables import warnings
from ensemble_core.tables.conversion import as_text, read_as
from ensemble_core.tables.inference import type_cells
from ensemble_core.tables.limits import check_shape
from ensemble_core.tables.names import match_names
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.table import Column, Table
from ensemble_core.tables.values.labels import Labels
from ensemble_core.tables.values.text import Spelling

# A column with more labels than this holds names or codes, which are compared exactly.
MOST_RESPELLED = 10_000


@dataclass(frozen=True)
class Addend:
    """One of the tables to combine. Its cells are read only if a column needs another type."""

    name: str
    table: Table
    stated: Mapping[str, ColumnType]
    read_cells: Callable[[], Cells]

    @cached_property
    def cells(self) -> Cells:
        return self.read_cells()

    @cached_property
    def stated_columns(self) -> set[str]:
        return set(match_names(list(self.stated), self.table.names).values())


_Piece = tuple[Addend, Column]


def combine(addends: Sequence[Addend]) -> Table:
    """Put the tables' rows one after another. A column that a table lacks is missing there."""
    by_name: dict[str, dict[int, Column]] = {}
    for position, addend in enumerate(addends):
        matched = _matched(addend.table.names, list(by_name))
        if by_name and not matched:
            raise InputError(
                f"{quote(addend.name)} shares no column with {quote(addends[0].name)}: it has "
                f"{quote_some(addend.table.names)}, and not {quote_some(list(by_name))}."
            )
        for column in addend.table.columns:
            by_name.setdefault(matched.get(column.name, column.name), {})[position] = column
    rows = sum(addend.table.rows for addend in addends)
    check_shape(rows, len(by_name))
    notices = []
    expected = {n: found for n, found in by_name.items() if not all(map(_is_id, found.values()))}
    for position, addend in enumerate(addends):
        if absent := [name for name, found in expected.items() if position not in found]:
            message = f"{quote(addend.name)} lacks {quote_some(absent)}, so its rows have no value."
            notices.append(Notice("absent_columns", message, absent[0]))
    columns = [_column(name, addends, found, notices) for name, found in by_name.items()]
    return Table(rows, columns, notices)


def _is_id(column: Column) -> bool:
    """A model learns nothing from the rows' own names, so a table without them lacks nothing."""
    is_named_so = column.name == "id" and column.type == "category"
    return is_named_so and column.distinct == len(column.values)


def _matched(names: Sequence[str], earlier: Sequence[str]) -> dict[str, str]:
    """Map each name that means an earlier column to that column's name."""
    matched = {name: name for name in set(names).intersection(earlier)}
    spare = [name for name in earlier if name not in matched]
    for name in names:
        if name not in matched and spare:
            with suppress(InputError):
                matched[name] = match_names([name], spare)[name]
                spare.remove(matched[name])
    return matched


def _column(
    name: str, addends: Sequence[Addend], found: dict[int, Column], notices: list[Notice]
) -> Column:
    # An empty column's type says nothing.
    pieces = {at: (addends[at], c) for at, c in found.items() if c.missing < len(c.values)}
    pieces = pieces or {at: (addends[at], column) for at, column in list(found.items())[:1]}
    type_ = _common_type(name, list(pieces.values()))
    values = {at: _read_as(type_, *piece, notices) for at, piece in pieces.items()}
    if any(series.dtype == pl.String for series in values.values()):
        values = {at: as_text(name, series, type_).values for at, series in values.items()}
    if type_ == "category" and next(iter(values.values())).dtype == pl.String:
        # A column that was read as numbers may have lost its spelling, so it is matched last.
        order = sorted(values, key=lambda at: pieces[at][1].type != type_)
        values = dict(zip(order, _spelled_alike([values[at] for at in order]), strict=True))
    whole, written = _end_to_end(values, addends), None
    alike = [column for _, column in pieces.values() if column.type == type_]
    if any(column.load_written for column in alike):
        values |= {at: c.as_category.values for at, (_, c) in pieces.items() if c in alike}
        texts = {at: as_text(name, series, "category").values for at, series in values.items()}
        written = _end_to_end(texts, addends).clone
    strings = alike[0].strings if alike else ()
    return Column(name, type_, lambda: whole, _common_spelling(name, alike), strings, written)


def _end_to_end(values: dict[int, pl.Series], addends: Sequence[Addend]) -> pl.Series:
    dtype = _common_dtype(list(values.values()))
    parts = (
        values[at].alias("").cast(dtype)
        if at in values
        else pl.Series(dtype=dtype).clear(a.table.rows)
        for at, a in enumerate(addends)
    )
    return pl.concat(list(parts), rechunk=True)


def _common_type(name: str, pieces: Sequence[_Piece]) -> ColumnType:
    """A type that a user stated wins. Otherwise the column is judged as one file's would be."""
    largest_first = sorted(pieces, key=lambda piece: -piece[0].table.rows)
    for addend, column in largest_first:
        if column.name in addend.stated_columns:
            return column.type
    types = {column.type for _, column in pieces}
    if len(types) == 1 or types == {"category", "text"}:
        return largest_first[0][1].type
    if types == {"boolean", "number"} and all(
        column.values.cast(pl.Float64).is_in([0.0, 1.0]).all() for _, column in pieces
    ):
        return "boolean"
    texts = pl.concat([as_text(name, c.values, "category").values.alias("") for _, c in pieces])
    return type_cells(Cells(texts.alias(name).to_frame())).columns[0].type


def _read_as(type_: ColumnType, addend: Addend, column: Column, notices: list[Notice]) -> pl.Series:
    if column.type == type_ or {column.type, type_} == {"category", "text"}:
        return column.values
    name, present = column.name, len(column.values) - column.missing
    converted = read_as(type_, name, addend.cells.columns[name], addend.cells)
    if 2 * converted.invalid.total() > present:
        raise InputError(
            f"Column {quote(name)} is a {type_} elsewhere, but {quote(addend.name)} holds values "
            f"such as {quote(next(iter(converted.invalid)))}; correct it, or read it as a category."
        )
    message = f"Column {quote(name)} of {quote(addend.name)} was a {column.type}, and is a {type_}."
    notices.append(Notice("retyped_column", message, name))
    if converted.invalid:
        notices.append(warnings.unreadable(name, type_, converted.invalid))
    return converted.values


def _spelled_alike(parts: Sequence[pl.Series]) -> list[pl.Series]:
    """Respell a label as an earlier part did, wherever a model would take the two for one."""
    known: dict[str, None] = {}
    respelled = []
    for series in parts:
        own = set(series.drop_nulls().unique().head(MOST_RESPELLED + 1))
        if known and max(len(own), len(known)) <= MOST_RESPELLED:
            earlier = list(known)
            labels, changes = Labels(earlier), {}
            for text in sorted(own - known.keys()):
                at = labels.position(text, Spelling())
                if at >= 0 and earlier[int(at)] not in own:
                    changes[text] = earlier[int(at)]
            series, own = series.replace(changes) if changes else series, own - changes.keys()
        known |= dict.fromkeys(sorted(own))
        respelled.append(series)
    return respelled


def _common_dtype(parts: Sequence[pl.Series]) -> pl.DataType:
    dtypes = {series.dtype for series in parts}
    if len(dtypes) == 1:
        return parts[0].dtype
    if parts[0].dtype.is_temporal():
        is_zoned = any(getattr(dtype, "time_zone", None) for dtype in dtypes)
        return pl.Datetime("us", "UTC" if is_zoned else None)
    return pl.concat(
        [each.alias("").clear().to_frame() for each in parts], how="vertical_relaxed"
    ).dtypes[0]


def _common_spelling(name: str, columns: Sequence[Column]) -> Spelling:
    """Keep the first table's conventions, since a model reads its requests by them."""
    spellings = [column.spelling for column in columns] or [Spelling()]
    if len(units := list(dict.fromkeys(each.unit for each in spellings if each.unit))) > 1:
        raise InputError(
            f"Column {quote(name)} has the units {quote_some(units)}; use one for all."
        )
    orders = (each.dayfirst for each in spellings if each.dayfirst is not None)
    return replace(
        spellings[0],
        unit="".join(units),
        scaled=any(each.scaled for each in spellings),
        rescales=any(each.rescales for each in spellings),
        time=max(each.time for each in spellings),
        dayfirst=next(orders, None),
        missing=tuple(sorted({value for each in spellings for value in each.missing})),
    )
