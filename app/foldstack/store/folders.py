"""Checking that a folder can be written."""

import errno
import os
import tempfile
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
