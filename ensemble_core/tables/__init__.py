"""Read a file or a data frame as a typed table.

source → `formats` → Cells → `inference` → Table

Each rule for reading a value is written once, in `values`, for uploads and requests alike.
"""

from ensemble_core.tables.options import ColumnType, ReadOptions
from ensemble_core.tables.raw import Cells
from ensemble_core.tables.reading import Source, read_batches, read_cells, read_table
from ensemble_core.tables.table import Column, Profile, Table

__all__ = [
    "Cells",
    "Column",
    "ColumnType",
    "Profile",
    "ReadOptions",
    "Source",
    "Table",
    "read_batches",
    "read_cells",
    "read_table",
]
