"""A typed table, in memory or in its Parquet file."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from ensemble_core import threads
from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError, Notice
from ensemble_core.tables.column import Column, Profile, as_json
from ensemble_core.tables.names import no_such_column
from ensemble_core.tables.phrases import quote
from ensemble_core.tables.values.spelling import Spelling
from ensemble_core.tables.values.text import clean

FORMAT_VERSION = 1
_METADATA_KEY = "foldstack"


def column_threads(rows: int) -> int:
    """On short columns, threads mostly wait for each other."""
    return threads.available() if rows > 50_000 else 1


class Table:
    def __init__(
        self,
        rows: int,
        columns: Iterable[Column],
        warnings: Iterable[Notice] = (),
        file: Path | None = None,
    ) -> None:
        self.rows = rows
        self.columns = tuple(columns)
        self.warnings = list(warnings)
        self.names = tuple(column.name for column in self.columns)
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._file = file

    def profile(self, name: str) -> Column:
        position = self._positions.get(name, self._positions.get(clean(name)))
        if position is None:
            raise no_such_column([name], self.names)
        return self.columns[position]

    def describe(self) -> list[Profile]:
        """Every column's figures, counted side by side."""
        return threads.parallel_map(Profile.model_validate, self.columns, column_threads(self.rows))

    def load(self, names: Iterable[str]) -> None:
        """Fetches columns in one pass over the file, which is far quicker than one by one."""
        absent = [column for column in map(self.profile, names) if "values" not in vars(column)]
        if self._file and absent:
            positions = sorted({self._positions[column.name] for column in absent})
            for position, values in zip(positions, _read(self._file, positions), strict=True):
                self.columns[position].knowing(values=values)

    def records(self, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """Rows as they were understood, ready for JSON."""
        offset = min(offset, self.rows)
        limit = self.rows if limit is None else min(limit, self.rows)
        if self._file:
            with self._file.open("rb") as file:
                parts = pl.scan_parquet(file).slice(offset, limit).collect().get_columns()
        else:
            parts = [column.values.slice(offset, limit) for column in self.columns]
        rows = zip(*(map(as_json, part.to_list()) for part in parts), strict=True)
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def numbers(self, name: str) -> Floats:
        """NaN where missing. Dates are seconds since 1970."""
        column = self.profile(name)
        values = column.values
        if column.type == "datetime":
            values = values.dt.epoch("us") / 1e6
        elif values.dtype == pl.String:
            raise InputError(
                f"Column {quote(name)} holds text, such as {quote(column.example)}, where numbers "
                "or dates are needed; choose another column, or correct it with `types`."
                if column.distinct
                else f"Column {quote(name)} is empty; choose another column."
            )
        return values.cast(pl.Float64).to_numpy(writable=True)

    def codes(self, name: str) -> Indices:
        """Each value's rank among the distinct values, from 0, or -1 where missing."""
        ranks = self.profile(name).values.rank("dense").cast(pl.Int64)
        return ranks.fill_null(0).to_numpy() - 1

    def take(self, rows: ArrayLike) -> "Table":
        """The rows at these positions, or where this mask is true."""
        self.load(self.names)
        chosen = pl.Series(np.arange(self.rows)[np.asarray(rows)])
        columns = (replace(c, load=partial(c.values.gather, chosen)) for c in self.columns)
        return Table(len(chosen), columns, self.warnings)

    def save(self, path: str | PathLike[str]) -> None:
        self.load(self.names)
        about = {
            "version": FORMAT_VERSION,
            "rows": self.rows,
            "warnings": [asdict(notice) for notice in self.warnings],
            "columns": [
                profile.model_dump() | {"spelling": vars(c.spelling), "strings": c.strings}
                for c, profile in zip(self.columns, self.describe(), strict=True)
            ],
        }
        # Stored by position, because polars takes some names for patterns.
        frame = pl.DataFrame({str(i): column.values for i, column in enumerate(self.columns)})
        with Path(path).open("wb") as file:
            frame.write_parquet(
                file,
                compression="lz4",
                statistics=False,
                metadata={_METADATA_KEY: json.dumps(about)},
            )

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        path = Path(path).absolute()
        try:
            with path.open("rb") as file:
                about = json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])
        except (KeyError, pl.exceptions.PolarsError):
            raise InputError("The file is not a saved table; read it with `read_table`.") from None
        if about["version"] > FORMAT_VERSION:
            raise InputError("The table was saved by a newer Foldstack; upgrade to open it.")
        columns = [_stored(path, i, **entry) for i, entry in enumerate(about["columns"])]
        return cls(about["rows"], columns, (Notice(**entry) for entry in about["warnings"]), path)


def _stored(path: Path, position: int, **entry: Any) -> Column:
    column = Column(
        entry.pop("name"),
        entry.pop("type"),
        lambda: _read(path, [position])[0],
        Spelling(**entry.pop("spelling")),
        tuple(entry.pop("strings")),
    )
    return column.knowing(**entry)


def _read(path: Path, positions: Sequence[int]) -> list[pl.Series]:
    with path.open("rb") as file:
        return pl.read_parquet(file, columns=[str(i) for i in positions]).get_columns()
