"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from string import ascii_letters, digits
from typing import IO, Any

import polars as pl
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote, quote_some
from ensemble_core.tables.formats import opendocument
from ensemble_core.tables.formats.body import read_grid
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import MAX_SHEET_CELLS, check_shape
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.sheets import naming_sheet, sheet_fixes
from ensemble_core.tables.values.numbers import is_whole

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
# A zip archive with one of these entries is a workbook, so it is not unpacked.
ZIP_ENTRIES = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
# This matches the address of a cell that is not merely formatted.
_FILLED_CELL = re.compile(rb"""r=(?<=\sr=)["']([A-Za-z]++\d++)["'][^<>]*+(?<!/)>""")


def matches(start: bytes) -> bool:
    return start.startswith((*ZIP_SIGNATURES, _XLS_SIGNATURE))


def read(
    stream: IO[bytes], options: ReadOptions, purpose: Purpose, known: Known | None
) -> Iterator[Cells]:
    try:
        _check_extent(stream)
        stream.seek(0)
        with CalamineWorkbook.from_filelike(stream) as book:
            sheet, others = _choose(book, options.sheet)
            found = sheet.to_python(preserve_errors=True, empty_as_none=True)
            top, left = sheet.start or (0, 0)
            _fill_merged(found, _merged_ranges(sheet, stream), top, left)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except PasswordError:
        raise InputError("The workbook has a password; save a copy without one.") from None
    except BaseException:  # A Rust panic is not an Exception.
        raise InputError("The file is not a workbook, or is damaged; save it again.") from None
    if CellError in set(map(type, chain.from_iterable(found))):
        found = [[v.value if type(v) is CellError else v for v in row] for row in found]
    sheets = (sheet.name, *others)
    with naming_sheet(sheets):
        cells = read_grid(found, options, known, top + 1)
    if others and options.sheet is None:
        message = (
            f"Sheet {quote(sheet.name)} was read, not {quote_some(others)}; `sheet` picks another."
        )
        cells = cells.warned([Notice("other_sheets", message, fixes=sheet_fixes(others))])
    frame = pl.DataFrame([_as_shown(series) for series in cells.frame])
    yield replace(cells, frame=frame, sheets=sheets)


def _merged_ranges(sheet: CalamineSheet, stream: IO[bytes]) -> Iterable[opendocument.Range]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return opendocument.merged_ranges(stream, sheet.name)


def _fill_merged(
    rows: list[list[Any]], ranges: Iterable[opendocument.Range], top: int, left: int
) -> None:
    """A cell merged down a column holds its value for each of those rows."""
    for (first, column), (last, last_column) in ranges:
        inside = top <= first < top + len(rows) and 0 <= column - left < len(rows[0])
        if inside and column == last_column:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]


def _as_shown(series: pl.Series) -> pl.Series:
    """A workbook has one kind of number, and shows the whole ones without a point."""
    return series.cast(pl.Int64) if series.dtype == pl.Float64 and is_whole(series) else series


def _choose(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[str]]:
    """Return the sheet to read, and the names of the others that may hold a table."""
    sheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in sheets]
    visible = [entry.name for entry in sheets if entry.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        known = {str(number): name for number, name in enumerate(names, 1)}
        known |= {name.strip().casefold(): name for name in names}
        if wanted.strip().casefold() not in known:
            raise InputError(
                f"The workbook has no sheet {quote(wanted)}; "
                f"set `sheet` to one of {quote_some(names)}.",
                sheet_fixes(names),
            )
        sheet = _load(book, known[wanted.strip().casefold()])
        return sheet, [name for name in visible if name != sheet.name]

    chosen, sizes = None, {}
    for name in visible or names:
        sheet = _load(book, name)
        if size := sheet.height * sheet.width:
            sizes[name] = size
            if chosen is None or (size > 2 * sizes[chosen.name] and _may_be_notes(chosen)):
                chosen = sheet
    if chosen is None:
        raise InputError("The workbook is empty; it needs a sheet with a table.")
    return chosen, [name for name in sizes if name != chosen.name]


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument files do not report merged cells.
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _may_be_notes(sheet: CalamineSheet) -> bool:
    """A cover or a page of notes is short, and has hardly a number in it."""
    rows = sheet.to_python(nrows=50)
    numbers = sum(type(value) in (int, float) for row in rows for value in row)
    return len(rows) < 50 and (sheet.width == 1 or 2 * numbers < len(rows))


def _check_extent(stream: IO[bytes]) -> None:
    """One far cell in a tiny file would have the parser fill all the space up to it."""
    if not zipfile.is_zipfile(stream):
        return
    archive = zipfile.ZipFile(stream)
    for name in archive.namelist():
        rows, letters, rest = 0, {b"A"}, b""
        with archive.open(name) as part:
            while block := part.read(2**22):
                if cells := b" ".join(_FILLED_CELL.findall(rest + block)):
                    letters.update(cells.translate(None, digits.encode()).split())
                    numbers = set(cells.translate(None, ascii_letters.encode()).split())
                    rows = max(rows, *map(int, numbers))
                rest = block[-200:]
        check_shape(rows, max(map(_column_number, letters)), MAX_SHEET_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters.upper())))
