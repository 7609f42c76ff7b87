"""From a file or a frame to a typed table, and from there to features.

source → `formats` → Cells → `inference` → Table → Schema and Target → arrays

Each rule for reading a value is written once, in `values`, for uploads and requests alike.
"""

from ensemble_core.tables.cells import Cells
from ensemble_core.tables.column import Column, Profile
from ensemble_core.tables.matrix import Encoded
from ensemble_core.tables.options import ColumnType, ReadOptions
from ensemble_core.tables.reading import Source, read_batches, read_cells, read_table
from ensemble_core.tables.schema import Schema
from ensemble_core.tables.table import Table
from ensemble_core.tables.target import Target

__all__ = [
    "Cells",
    "Column",
    "ColumnType",
    "Encoded",
    "Profile",
    "ReadOptions",
    "Schema",
    "Source",
    "Table",
    "Target",
    "read_batches",
    "read_cells",
    "read_table",
]
