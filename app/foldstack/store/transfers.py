"""Calls to an object store, which are given up once they stop making progress."""

import asyncio
from typing import Any

import fsspec
from fsspec.callbacks import Callback

from foldstack.settings import MB

STALL_SECONDS = 8.0
# A transfer in parts shows progress only as each ends, so parts are small and downloads use none.
PART_BYTES = 8 * MB
PARTS_AT_ONCE = 4
SLOWEST_BYTES_A_SECOND = MB / 2


def call(store: fsspec.AbstractFileSystem, method: str, *paths: str, sending: int = 0) -> Any:
    """Call a method of the store, or raise TimeoutError. `sending` is the size of an upload."""
    if not store.async_impl:
        return getattr(store, method)(*paths)
    progress = Callback()
    options: dict[str, Any] = {"callback": progress} if method in ("get_file", "put_file") else {}
    if options and "s3" in store.protocol:
        options |= {"chunksize": PART_BYTES, "max_concurrency": PARTS_AT_ONCE if sending else 1}
    seconds = STALL_SECONDS + min(sending, PARTS_AT_ONCE * PART_BYTES) / SLOWEST_BYTES_A_SECOND
    # fsspec gives each method's coroutine the same name with an underscore.
    coroutine = getattr(store, f"_{method}")(*paths, **options)
    running = asyncio.run_coroutine_threadsafe(coroutine, store.loop)
    while True:
        before = progress.value
        try:
            return running.result(seconds)
        except TimeoutError:
            if running.done():
                return running.result()
            if progress.value == before:
                running.cancel()
                raise TimeoutError(f"it did not answer for {seconds:.0f} s") from None
