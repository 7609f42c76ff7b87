"""File storage: a folder, or an object store with local copies. Files never change."""

import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
import psutil
from fsspec.implementations.local import LocalFileSystem

from foldstack.errors import Unavailable
from foldstack.settings import Settings
from foldstack.store import transfers
from foldstack.store.folders import flush
from foldstack.store.outages import StorageOutage
from foldstack.store.records import new_id

# A scratch file's name starts with its machine and its process, since a folder may be shared.
_MACHINE = f"{zlib.crc32(socket.gethostname().encode()):08x}"


class Storage:
    """Files in a folder. Keys are made from ids alone, never from anything that a user chose."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch_folder = folder / "scratch"  # A rename needs the same file system.
        self.scratch_folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Yield a temporary path. A file that is still there when the block ends is removed."""
        path = scratch_path(self.scratch_folder)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def put(self, source: Path, key: str) -> None:
        """Move a scratch file into storage, atomically and durably."""
        target = self.folder / key
        if not target.parent.exists():
            target.parent.mkdir(exist_ok=True)
            flush(self.folder)
        flush(source)
        source.replace(target)
        flush(target.parent)

    def local(self, key: str) -> Path:
        """Return a local path that can be memory-mapped, or raise FileNotFoundError."""
        return (self.folder / key).resolve(strict=True)

    def check(self) -> None:
        """Raise if the storage cannot be reached."""
        self.scratch_folder.stat()

    def delete(self, key: str) -> None:
        (self.folder / key).unlink(missing_ok=True)

    def drop_copy(self, key: str) -> None:
        """Remove this machine's copy of a file that was deleted elsewhere. A folder keeps none."""

    def remove_orphans(self) -> None:
        remove_orphans(self.scratch_folder)

    def sweep(self, before: float) -> None:
        """Remove what this machine no longer needs, if it was last touched before that time."""
        sweep_scratch(self.scratch_folder, before)


class ObjectStorage(Storage):
    """Files in a store such as S3. The folder holds copies, dropped after a week without use."""

    UNUSED_SECONDS = 7 * 24 * 3600

    def __init__(self, store: fsspec.AbstractFileSystem, root: str, copies: Path) -> None:
        super().__init__(copies)
        self._store, self._root = store, root

    def put(self, source: Path, key: str) -> None:
        size = source.stat().st_size
        try:
            self._call("put_file", str(source), f"{self._root}/{key}", sending=size)
        except FileNotFoundError as error:
            raise no_such_place() from error
        super().put(source, key)

    def local(self, key: str) -> Path:
        path = self.folder / key
        try:
            os.utime(path)
        except FileNotFoundError:
            with self.scratch() as copy:
                self._call("get_file", f"{self._root}/{key}", str(copy))
                super().put(copy, key)
        return path

    def check(self) -> None:
        """A policy may allow no listing, or none outside the prefix, so an empty file is read."""
        marker = f"{self._root}/ready"
        try:
            self._call("cat_file", marker)
        except StorageOutage:
            raise
        except (FileNotFoundError, Unavailable) as error:
            # Some stores would make a misspelt bucket for the file that is written next.
            if "bucket does not exist" in str(error):
                raise no_such_place() from error
            # With no right to list, a missing file is a 403, so only writing shows the policy.
            with self.scratch() as empty:
                empty.touch()
                self._call("put_file", str(empty), marker)

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._call("rm_file", f"{self._root}/{key}")
        self.drop_copy(key)

    def drop_copy(self, key: str) -> None:
        super().delete(key)

    def sweep(self, before: float) -> None:
        super().sweep(before)
        _remove_older(self.folder.glob("*/*"), before - self.UNUSED_SECONDS)

    def _call(self, method: str, *paths: str, sending: int = 0) -> None:
        try:
            transfers.call(self._store, method, *paths, sending=sending)
        except FileNotFoundError:
            raise
        except PermissionError as error:
            raise Unavailable(f"The file store refused ({error}); check its policy.") from error
        except Exception as error:  # Each fsspec backend raises its own exception types.
            raise StorageOutage(f"The file store failed ({error}); try again shortly.") from error


def open_storage(settings: Settings) -> Storage:
    if settings.storage_url is None:
        return Storage(settings.data_dir / "files")
    store, root = fsspec.url_to_fs(settings.storage_url, use_listings_cache=False)
    if isinstance(store, LocalFileSystem):
        return Storage(Path(root))
    return ObjectStorage(store, root, settings.data_dir / "copies")


def no_such_place() -> Unavailable:
    return Unavailable("The files' folder or bucket does not exist; create it.")


def scratch_path(folder: Path) -> Path:
    return folder / f"{_MACHINE}-{os.getpid()}-{new_id()}"


def remove_orphans(folder: Path) -> None:
    """Remove the scratch files of this machine's processes that have ended."""
    for path in folder.glob(f"{_MACHINE}-*-*"):
        if not psutil.pid_exists(int(path.name.split("-")[1])):
            path.unlink(missing_ok=True)


def sweep_scratch(folder: Path, before: float) -> None:
    remove_orphans(folder)
    _remove_older(folder.glob("*"), before)


def _remove_older(paths: Iterator[Path], before: float) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # Another process removed it first.
            if path.stat().st_mtime < before:
                path.unlink()
