"""numba loops. Callers validate and allocate.

numba's disk cache watches only a function's own file, but kernels inline parts from other files.
So that no edit or upgrade runs stale code, each is cached under the stamp of this whole package.
"""

import hashlib
from pathlib import Path
from typing import Any

from numba.core.caching import CacheImpl

_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_STAMP = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).digest()


def _stamped(locator: Any) -> Any:
    class Stamped(locator):
        @classmethod
        def from_function(cls, function: Any, file: str) -> Any:
            is_kernel = Path(file) in _SOURCES
            return super().from_function(function, file) if is_kernel else None

        def get_source_stamp(self) -> bytes:
            return _STAMP

    return Stamped


CacheImpl._locator_classes[:0] = [_stamped(each) for each in CacheImpl._locator_classes]
