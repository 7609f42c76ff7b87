"""The reader's size limits, each of which lies well above real use."""

from ensemble_core.errors import InputError

MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
# Sheets and JSON pass through Python cell by cell, the empty ones included.
MAX_SHEET_CELLS = 50_000_000
MAX_JSON_CELLS = 100_000_000
# Short rows may leave out this many cells in each 8 MB of a text file.
MAX_ABSENT_CELLS = 20_000_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_LINE_BYTES = 16 * 2**20
MAX_NESTING = 32
MAX_CLASSES = 1_000

MAX_EXPANDED_BYTES = 4 * 2**30
# Past ALWAYS_EXPANDED_BYTES, a file may grow to MAX_EXPANSION times its compressed size.
ALWAYS_EXPANDED_BYTES = 256 * 2**20
MAX_EXPANSION = 200


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, over the limit of {MAX_COLUMNS:,}; leave some out."
        )
    if rows * columns > most_cells:
        raise InputError(
            f"The table spans {rows:,} rows by {columns:,} columns, over the limit of "
            f"{most_cells:,} cells; send a part of it."
        )


def check_expansion(compressed: int, expanded: int) -> None:
    most = min(MAX_EXPANDED_BYTES, max(ALWAYS_EXPANDED_BYTES, MAX_EXPANSION * compressed))
    if expanded > most:
        raise InputError(
            f"The file expands to more than {most // 2**20:,} MB, the limit for its size; "
            "send it as plain CSV, or send a part of it."
        )


def too_deep() -> InputError:
    return InputError(f"Values are nested past the limit of {MAX_NESTING} levels; flatten them.")


def too_long(where: str) -> InputError:
    return InputError(
        f"{where} has a value longer than the limit of {MAX_CELL_CHARACTERS:,} characters; "
        "shorten it, or close its quotation mark."
    )
