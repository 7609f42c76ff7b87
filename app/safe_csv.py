"""CSV that is safe to open in a spreadsheet."""

import codecs
import shutil
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from app.store.storage import Storage

CSV = "text/csv"

_FORMULA = r"^(\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r])"
# A signed amount, in any usual notation, has nothing that a spreadsheet could run.
_AMOUNT = r"^ *[-+]\p{Sc}?[0-9.,'\p{Zs}]*([0-9][eE][-+]?[0-9]+)?[%\p{Sc}]? *$"


def write_csv(frames: Iterable[pl.DataFrame], target: Path, storage: Storage) -> None:
    """Write frames with the same columns as one file."""
    is_ascii = True
    with storage.scratch() as draft:
        with draft.open("wb") as file:
            for number, frame in enumerate(frames):
                header = pl.DataFrame([[name] for name in frame.columns], orient="col")
                for part in (frame,) if number else (header, frame):
                    text = _as_text(part).write_csv(include_header=False)
                    is_ascii = is_ascii and text.isascii()
                    file.write(text.encode())
        if is_ascii:
            draft.replace(target)
            return
        with draft.open("rb") as lines, target.open("wb") as file:
            file.write(codecs.BOM_UTF8)  # without which Excel garbles all other letters
            shutil.copyfileobj(lines, file)


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.clone()
    frame.columns = [str(n) for n in range(frame.width)]  # polars takes `^x$` for a pattern
    texts = pl.selectors.string().as_expr()
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_AMOUNT)
    return frame.with_columns(pl.when(is_formula).then("'" + texts).otherwise(texts).name.keep())
