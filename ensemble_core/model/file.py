"""The model file: a joblib dump of plain data, with a format version and a checksum."""

import os
import zlib
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from ensemble_core.errors import ModelFileError
from ensemble_core.model import predictors  # noqa: F401  (Importing them registers their kinds.)
from ensemble_core.stored import Stored, from_stored, to_stored

# Format 2 only adds kinds, and fields with defaults, so a file in format 1 needs no migration.
FORMAT_VERSION = 2


def write(model: Stored, path: str | os.PathLike[str]) -> None:
    stored = to_stored(model)
    contents = {"format_version": FORMAT_VERSION, "checksum": _checksum(stored), "model": stored}
    # An open model maps its file, so a file is replaced and never written over.
    draft = Path(f"{os.fspath(path)}.{os.getpid()}.tmp")
    try:
        joblib.dump(contents, draft, protocol=5)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Any:
    damaged = ModelFileError("The model file is damaged, or is not a Foldstack model.")
    try:
        contents = joblib.load(path, mmap_mode="r")
        version = int(contents["format_version"])
        # With copy-on-write, processes share the pages, and compiled loops see ordinary arrays.
        stored = _within(np.memmap(path, np.uint8, "c"), contents.get("model"))
        # Compiled loops trust their indices, so a changed byte must never reach one.
        is_whole = contents.get("checksum") == _checksum(stored)
    except OSError:
        raise
    except Exception as error:  # A damaged pickle can raise anything.
        raise damaged from error
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"The model file has format {version}, which is newer than this release's"
            f" {FORMAT_VERSION}; upgrade Foldstack to open it."
        )
    if not is_whole:
        raise damaged
    return from_stored(stored)


def _within(whole: np.memmap, value: Any) -> Any:
    """Make the arrays views of one map, since each of joblib's maps holds a file descriptor."""
    if isinstance(value, dict):
        return {name: _within(whole, item) for name, item in value.items()}
    if isinstance(value, list):
        return [_within(whole, item) for item in value]
    if isinstance(value, np.memmap):
        return np.ndarray(value.shape, value.dtype, whole, value.offset, value.strides)
    return value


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
    return zlib.crc32(ascii(value).encode(), running)
