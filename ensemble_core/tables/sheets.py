"""Saying which sheet of a workbook was refused, and offering the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ensemble_core.errors import Fix, InputError
from ensemble_core.phrases import quote

MOST_OFFERED = 20


def sheet_fixes(names: Sequence[str]) -> list[Fix]:
    return [{"sheet": name} for name in names[:MOST_OFFERED]]


@contextmanager
def naming_sheet(sheets: Sequence[str]) -> Iterator[None]:
    """Name the first of `sheets`, which is being read, in errors, unless it is the only one."""
    try:
        yield
    except InputError as error:
        if len(sheets) < 2:
            raise
        message = f"Sheet {quote(sheets[0])}: {error}"
        raise InputError(message, [*error.fixes, *sheet_fixes(sheets[1:])]) from None
