"""What a model knows of its columns, so that the reader need not guess it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ensemble_core.errors import InputError
from ensemble_core.phrases import counted, quote_some
from ensemble_core.tables.names import find_names, match_names
from ensemble_core.tables.options import ColumnType
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.values.text import Spelling


@dataclass(frozen=True)
class KnownColumn:
    type: ColumnType  # Numbers that serve as categories are still read as numbers.
    spelling: Spelling


@dataclass(frozen=True)
class Known:
    columns: Mapping[str, KnownColumn] = field(default_factory=dict)
    # Columns without names may come in these orders, which are told apart by their length.
    layouts: tuple[tuple[str, ...], ...] = ()
    # These are the model's categories and labels, which never mark a total or a note.
    values: frozenset[object] = frozenset()
    # To be scored, every record counts. To be learned from, blank rows and totals do not.
    every_record: bool = True

    def layout(self, width: int) -> tuple[str, ...]:
        """Return the names of `width` columns that came without names."""
        for names in self.layouts:
            if len(names) == width:
                return names
        needed = min(self.layouts, key=len)
        raise InputError(
            f"The table has {counted(width, 'column')} without names, but the model needs "
            f"{quote_some(needed)}; give those {len(needed)} in that order, or name the columns."
        )

    def columns_in(self, cells: Cells) -> dict[str, pl.Series]:
        """Find each known column among the cells, or refuse them."""
        names = cells.frame.columns if cells.named else self.layout(cells.frame.width)
        given = dict(zip(names, cells.frame.get_columns(), strict=True))
        found = match_names(self.columns, names)
        return {name: given[found[name]].alias("") for name in self.columns}

    def renamed(self, cells: Cells) -> Cells:
        """Name the columns as the model's training table did."""
        names = cells.frame.columns if cells.named else self.layout(cells.frame.width)
        own = {given: name for name, given in find_names(self.layouts[0], names).items()}
        frame = cells.frame.clone()
        frame.columns = [own.get(name, name) for name in names]
        new = dict(zip(cells.frame.columns, frame.columns, strict=True))
        strings = frozenset(new[name] for name in cells.strings)
        types = {new.get(name, name): type_ for name, type_ in cells.types.items()}
        return replace(cells, frame=frame, named=True, strings=strings, types=types)
