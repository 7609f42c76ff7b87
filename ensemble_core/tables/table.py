"""A typed table and its columns, whose values and statistics are loaded on demand."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from ensemble_core import threads
from ensemble_core.arrays import Floats, Indices, Label
from ensemble_core.errors import InputError, Notice
from ensemble_core.phrases import quote
from ensemble_core.tables.forks import require_own_threads
from ensemble_core.tables.names import no_such_column
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.values.distinct import sample
from ensemble_core.tables.values.text import Spelling, clean

LONGEST_EXAMPLE = 200
# Above both limits, counting distinct decimals exactly takes as long as reading them.
EXACT_ROWS, EXACT_DISTINCT = 100_000, 10_000

FORMAT_VERSION = 2
_METADATA_KEY = "foldstack"


class Profile(BaseModel):
    """What was understood of a column."""

    model_config = ConfigDict(frozen=True, from_attributes=True)

    name: str
    type: ColumnType
    missing: int
    distinct: int = Field(description="An estimate for over 10,000 decimals in over 100,000 rows.")
    minimum: Label | None = Field(description="Of numbers, booleans and dates.")
    maximum: Label | None
    example: Label | None = Field(description="A typical value.")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    type: ColumnType
    load: Callable[[], pl.Series]
    spelling: Spelling
    # If numbers or booleans came from a few strings, predictions use those strings as labels.
    strings: tuple[str, ...] = ()
    # This is set if the text says more than the values: 3.10 beside 3.1, or a time's offset.
    load_written: Callable[[], pl.Series] | None = None
    # An earlier version of the model has this input, so it stays one even while it is constant.
    is_kept: bool = False

    @cached_property
    def as_category(self) -> "Column":
        """Return the column with each way of writing a value as a value of its own."""
        if self.load_written is None:
            return self
        spelling = Spelling(missing=self.spelling.missing)
        return Column(self.name, "category", self.load_written, spelling)

    @property
    def is_constant(self) -> bool:
        """A single value among missing ones is not constant, since being missing may tell."""
        if self.missing:
            return self.example is None
        return self.distinct == 1 if self.minimum is None else self.minimum == self.maximum

    @cached_property
    def values(self) -> pl.Series:
        """The values are null where missing, and never NaN or infinite."""
        return self.load()

    @cached_property
    def missing(self) -> int:
        return self.values.null_count()

    @cached_property
    def distinct(self) -> int:
        values = self.values
        present = len(values) - self.missing
        if present > EXACT_ROWS and values.dtype == pl.Float64:
            about = cast(int, values.approx_n_unique())
            if about > EXACT_DISTINCT:
                return min(about, present)
        return values.n_unique() - bool(self.missing)

    @cached_property
    def minimum(self) -> Label | None:
        return None if self.type in ("category", "text") else as_json(self.values.min())

    @cached_property
    def maximum(self) -> Label | None:
        return None if self.type in ("category", "text") else as_json(self.values.max())

    @cached_property
    def example(self) -> Label | None:
        some = sorted(sample(self.values, 15))
        if not some:
            return None
        if isinstance(some[0], str):
            return max(some, key=some.count)[:LONGEST_EXAMPLE]
        return as_json(some[len(some) // 2])

    def equals(self, other: "Column") -> bool:
        own, theirs = (
            (c.type, c.spelling, set(c.strings), c.is_kept, type(c.as_category.example))
            for c in (self, other)
        )
        return own == theirs and self.as_category.values.equals(other.as_category.values)

    def with_cached(self, **stats: Any) -> "Column":
        """Cache properties that were computed elsewhere, and return the column."""
        vars(self).update(stats)
        return self


def sorted_stats(numbers: pl.Series, kind: type[int | float]) -> dict[str, Any]:
    """Compute all of a short column's statistics from one sort, which is quicker."""
    missing = numbers.null_count()
    ordered = np.sort(numbers.to_numpy())[: len(numbers) - missing]
    if not len(ordered):
        return {}
    return {
        "missing": missing,
        "distinct": 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1])),
        "minimum": kind(ordered[0]),
        "maximum": kind(ordered[-1]),
        "example": kind(ordered[len(ordered) // 2]),
    }


def as_json(value: Any) -> Any:
    return value.isoformat() if isinstance(value, date) else value


def column_threads(rows: int) -> int:
    """Choose a thread count. On short columns, threads mostly wait for each other."""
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
        require_own_threads()  # The table may have been read before a fork.
        position = self._positions.get(name, self._positions.get(clean(name)))
        if position is None:
            raise no_such_column([name], self.names)
        return self.columns[position]

    def describe(self) -> list[Profile]:
        """Compute every column's profile, in parallel."""
        return threads.parallel_map(Profile.model_validate, self.columns, column_threads(self.rows))

    def load(self, names: Iterable[str]) -> None:
        """Load columns in one pass over the file, which is far quicker than one by one."""
        absent = [column for column in map(self.profile, names) if "values" not in vars(column)]
        if self._file and absent:
            positions = sorted({self._positions[column.name] for column in absent})
            for position, values in zip(positions, _read(self._file, positions), strict=True):
                self.columns[position].with_cached(values=values)

    def equals(self, other: "Table") -> bool:
        """Check that the two tables would train the same model."""
        if self.names != other.names:
            return False
        self.load(self.names)
        other.load(self.names)
        return all(map(Column.equals, self.columns, other.columns))

    def records(self, offset: int = 0, limit: int | None = None) -> list[dict[str, Any]]:
        """Return the typed rows, ready for JSON."""
        offset = min(offset, self.rows)
        limit = self.rows if limit is None else min(limit, self.rows)
        if self._file:
            with self._file.open("rb") as file:
                frame = pl.scan_parquet(file).slice(offset, limit).collect()
            parts = frame.get_columns()[: len(self.columns)]
        else:
            parts = [column.values.slice(offset, limit) for column in self.columns]
        rows = zip(*(map(as_json, part.to_list()) for part in parts), strict=True)
        return [dict(zip(self.names, row, strict=True)) for row in rows]

    def numbers(self, name: str) -> Floats:
        """Return a column as floats, with NaN where missing. Dates are seconds since 1970."""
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
        """Return each value's rank among the distinct values, from 0, or -1 where missing."""
        ranks = self.profile(name).values.rank("dense").cast(pl.Int64)
        return ranks.fill_null(0).to_numpy() - 1

    def take(self, rows: ArrayLike) -> "Table":
        """Select the rows at these positions, or where this mask is true."""
        self.load(self.names)
        chosen = pl.Series(np.arange(self.rows)[np.asarray(rows)])
        columns = (
            replace(
                column,
                load=partial(column.values.gather, chosen),
                load_written=column.load_written
                and partial(column.as_category.values.gather, chosen),
            )
            for column in self.columns
        )
        return Table(len(chosen), columns, self.warnings)

    def save(self, path: str | PathLike[str]) -> None:
        self.load(self.names)
        about = {
            "version": FORMAT_VERSION,
            "rows": self.rows,
            "warnings": [asdict(notice) for notice in self.warnings],
            "columns": [
                profile.model_dump()
                | {"spelling": vars(c.spelling), "strings": c.strings, "is_kept": c.is_kept}
                | {"has_written": c.load_written is not None}
                for c, profile in zip(self.columns, self.describe(), strict=True)
            ],
        }
        # Columns are stored by position, because polars reads some names as patterns.
        numbered = list(enumerate(self.columns))
        frame = pl.DataFrame(
            {str(i): column.values for i, column in numbered}
            | {f"{i} written": c.as_category.values for i, c in numbered if c.load_written}
        )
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
    spelling, has_written = entry.pop("spelling"), entry.pop("has_written", False)
    column = Column(
        entry.pop("name"),
        entry.pop("type"),
        lambda: _read(path, [position])[0],
        Spelling(**spelling | {"missing": tuple(spelling.get("missing", ()))}),
        tuple(entry.pop("strings")),
        (lambda: _read(path, [f"{position} written"])[0]) if has_written else None,
        entry.pop("is_kept", False),
    )
    return column.with_cached(**entry)


def _read(path: Path, positions: Sequence[int | str]) -> list[pl.Series]:
    with path.open("rb") as file:
        return pl.read_parquet(file, columns=[str(i) for i in positions]).get_columns()
