"""Checking that a folder can be written, and flushing what was written."""

import errno
import fcntl
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from foldstack.errors import Unavailable


def require_writable(*folders: Path) -> None:
    """A full disk passes, since predictions go on and deleting things must stay possible."""
    for folder in folders:
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise Unavailable(
                    f"The folder {folder} cannot be written ({error.strerror}); "
                    f"make it a folder that user {os.getuid()} may write to."
                ) from error


def flush(path: Path) -> None:
    """Make a file, or a folder's list of files, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync stops at the drive's cache.
            with suppress(OSError):  # Network file systems do not offer it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)
