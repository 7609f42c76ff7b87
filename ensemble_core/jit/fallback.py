"""Where compiled loops are cached if neither the install nor the user's home can be written."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config
from numba.core.caching import InTreeCacheLocator


class TemporaryFolderLocator(InTreeCacheLocator):
    """numba tries this last, after each of its own folders has refused a write."""

    _py_file: str

    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        try:
            _folder_for(file)
        except OSError:
            return None
        return super().from_function(function, file)

    def get_cache_path(self) -> str:
        return str(_folder_for(self._py_file))


@cache
def _folder_for(source: str) -> Path:
    """The folder starts with whatever was compiled before the install became read-only."""
    name = InTreeCacheLocator.get_suitable_cache_subpath(source)
    folder = _private_folder() / name
    folder.mkdir(exist_ok=True)
    prebuilt = [Path(source).with_name("__pycache__")]
    if chosen := config.CACHE_DIR:  # type: ignore[attr-defined]
        prebuilt.insert(0, Path(chosen, name))
    for place in prebuilt:
        with suppress(OSError):
            _copy_missing(place, Path(source).stem, folder)
    return folder


def _copy_missing(place: Path, module: str, folder: Path) -> None:
    """An index names its data files by number, so they are copied together, and it goes last."""
    for index in place.glob(f"{module}.*.nbi"):
        if not (folder / index.name).exists():
            for file in (*place.glob(f"{index.stem}.*.nbc"), index):
                draft = folder / f"draft-{os.getpid()}"
                shutil.copyfile(file, draft)
                draft.replace(folder / file.name)


@cache
def _private_folder() -> Path:
    try:
        root = tempfile.gettempdir()
    except FileNotFoundError:  # A read-only container still has this one.
        root = "/dev/shm"
    folder = Path(root, f"foldstack-compiled-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    # The cache holds code that will be run, so a folder that another user prepared is not used.
    found = folder.lstat()
    if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix="foldstack-compiled-", dir=root))
