"""What compiled loops share: the compile cache, SIMD and matrix products."""

from numba.core.caching import CacheImpl

from ensemble_core.jit.fallback import TemporaryFolderLocator

CacheImpl._locator_classes.append(TemporaryFolderLocator)
