"""The decorator for compiled loops, and the disk cache behind it.

numba's cache watches only a function's own file, but loops inline parts of other files. So that
no edit or upgrade runs stale code, a file is cached under a hash of all the source it imports.
"""

import hashlib
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import CacheImpl

compiled: Any = partial(njit, nogil=True, cache=True)

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rf"^from {_PACKAGE.name}\.([\w.]+) import", re.MULTILINE)


@cache
def _source_hash(path: Path) -> bytes:
    """Hash a file with all that it imports by `from ensemble_core.x.y import`."""
    source = path.read_text("utf-8")
    imported = (_PACKAGE / f"{name.replace('.', '/')}.py" for name in _IMPORT.findall(source))
    return hashlib.sha256(source.encode() + b"".join(map(_source_hash, imported))).digest()


def _with_source_hash(locator: Any) -> Any:
    class HashedLocator(locator):
        @classmethod
        def from_function(cls, function: Any, file: str) -> Any:
            is_ours = Path(file).is_relative_to(_PACKAGE)
            return super().from_function(function, file) if is_ours else None

        def get_source_stamp(self) -> bytes:
            return _source_hash(Path(self._py_file))

        def get_disambiguator(self) -> str:
            # numba unpickles an index before it checks the stamp, which fails if an argument's
            # class has been renamed. With the hash in its name, a stale index is never opened.
            return f"{super().get_disambiguator()}-{self.get_source_stamp().hex()[:12]}"

    return HashedLocator


CacheImpl._locator_classes[:0] = [_with_source_hash(each) for each in CacheImpl._locator_classes]
