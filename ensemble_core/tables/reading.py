"""The one reader, for uploads, batch scoring and the library."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.phrases import quote
from ensemble_core.tables.forks import require_own_threads
from ensemble_core.tables.formats import memory
from ensemble_core.tables.formats.files import read_file
from ensemble_core.tables.inference import type_cells
from ensemble_core.tables.known import Known
from ensemble_core.tables.limits import MAX_CELL_CHARACTERS, too_long
from ensemble_core.tables.names import no_such_column
from ensemble_core.tables.options import Purpose, ReadOptions
from ensemble_core.tables.raw import Cells, names_a_column, own_value
from ensemble_core.tables.settling import settled_batches
from ensemble_core.tables.sheets import naming_sheet
from ensemble_core.tables.table import Table

# A source is a path, bytes, a list of dicts, a polars or pandas frame, a 2-D array, or Cells.
Source: TypeAlias = Any

_DEFAULTS, _NOTHING = ReadOptions(), Known()


def read_table(source: Source, options: ReadOptions = _DEFAULTS) -> Table:
    """Read a table, and infer each column's type from all its values."""
    [cells] = _read(source, options, Purpose.TYPING)
    with naming_sheet(cells.sheets):
        return type_cells(cells)


def read_cells(
    source: Source, options: ReadOptions = _DEFAULTS, known: Known | None = None
) -> Cells:
    """Read a table without inferring types, so that a model can apply its own.

    What the model has `known` since training replaces the guesses of header and totals.
    """
    [cells] = _read(source, options, Purpose.CELLS, known)
    return cells


def read_batches(
    source: Source, options: ReadOptions = _DEFAULTS, rows: int = 50_000, known: Known = _NOTHING
) -> Iterator[Cells]:
    """Read every record, to be scored, in batches of at most `rows`. Each warning comes once."""
    read = partial(_read, source, options, Purpose.BATCHES, known)
    for cells in settled_batches(read, known) if known.columns else read():
        for start in range(0, max(cells.rows, 1), rows):
            warnings = () if start else cells.warnings
            yield replace(cells, frame=cells.frame.slice(start, rows), warnings=warnings)


def _read(
    source: Source, options: ReadOptions, purpose: Purpose, known: Known | None = None
) -> Iterator[Cells]:
    require_own_threads()
    try:
        if isinstance(source, str | PathLike | bytes | bytearray | memoryview):
            with _open(source) as stream:
                for cells in read_file(stream, options, purpose, known):
                    _check_lengths(cells)
                    yield _with_options(cells, options)
        else:
            yield _with_options(memory.read(source), options)
    except UnicodeEncodeError:
        raise InputError("The table has text that is not valid Unicode; correct it.") from None


def _open(source: str | PathLike[str] | bytes | bytearray | memoryview) -> BinaryIO:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    try:
        return Path(source).open("rb")
    except OSError as error:
        raise InputError(f"The file {quote(source)} cannot be opened: {error.strerror}.") from None


def _with_options(cells: Cells, options: ReadOptions) -> Cells:
    for entry in filter(names_a_column, options.missing if cells.named else ()):
        if not any(own_value(entry, name) for name in cells.frame.columns):
            raise no_such_column([entry.rpartition(":")[0]], cells.frame.columns)
    return replace(
        cells,
        decimal=options.decimal or cells.decimal,
        dayfirst=cells.dayfirst if options.dayfirst is None else options.dayfirst,
        missing=(*cells.missing, *options.missing),
        types=cells.types | options.types,
    )


def _check_lengths(cells: Cells) -> None:
    for series in cells.frame.get_columns():
        if series.dtype == pl.String and series.estimated_size() > MAX_CELL_CHARACTERS:
            texts = series.alias("")
            long = texts.filter(texts.str.len_bytes() > MAX_CELL_CHARACTERS)
            if long.str.len_chars().gt(MAX_CELL_CHARACTERS).any():
                raise too_long(f"Column {quote(series.name)}")
