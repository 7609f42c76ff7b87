"""The model file: a joblib dump of plain data, with a format version and a checksum."""

import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from ensemble_core.errors import ModelFileError
from ensemble_core.model import predictors  # noqa: F401  (Importing them registers their kinds.)
from ensemble_core.model.unpickling import read_plain
from ensemble_core.stored import Stored, from_stored, holds_code, to_stored

# Each format has only added kinds, and fields with defaults, so older files need no migration.
FORMAT_VERSION = 3


def write(model: Stored, path: str | os.PathLike[str]) -> None:
    stored = to_stored(model)
    contents = {
        "format_version": FORMAT_VERSION,
        "holds_code": holds_code(stored),  # This is for people and tools. `read` does not trust it.
        "checksum": _checksum(stored),
        "model": stored,
    }
    # An open model maps its file, so a file is replaced and never written over.
    draft = Path(f"{os.fspath(path)}.{os.getpid()}.tmp")
    try:
        joblib.dump(contents, draft, protocol=5)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, ModelFileError):
        raise
    except Exception as error:  # Damage can cause any error.
        raise ModelFileError("The model file is damaged, or is not a Foldstack model.") from error


def read(path: str | os.PathLike[str], allow_code: bool) -> Any:
    """Return what was written. Its arrays share one memory map, and so one file descriptor."""
    with Path(path).open("rb") as file:
        # With copy-on-write, processes share the pages, and compiled loops see ordinary arrays.
        contents = read_plain(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    if (version := int(contents["format_version"])) > FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format {version}, which is newer than this release's"
            f" {FORMAT_VERSION}; upgrade Foldstack to open it."
        )
    if contents["checksum"] != _checksum(contents["model"]):
        raise ValueError("the checksum differs")
    return from_stored(contents["model"], allow_code)


def _checksum(value: Any, running: int = 0) -> int:
    if isinstance(value, dict):
        value = [part for item in value.items() for part in item]
    if isinstance(value, list):
        for item in value:
            running = _checksum(item, running)
        return running
    if isinstance(value, np.ndarray):
        running = _checksum(f"{value.dtype.str}{value.shape}", running)
        return zlib.crc32(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data, running)
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"{type(value).__name__} is not plain data")
    return zlib.crc32(ascii(value).encode(), running)
