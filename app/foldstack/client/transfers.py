"""Streaming files and data frames to and from the service."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias
from uuid import uuid4

from rich.progress import DownloadColumn

from foldstack.client.errors import ClientError
from foldstack.client.progress import Display, printable

FilePath: TypeAlias = str | os.PathLike[str]

BLOCK_BYTES = 1 << 20


def name_of(data: Any) -> str:
    return printable(Path(data).name)[:255] if isinstance(data, str | os.PathLike) else "frame"


@contextmanager
def sending(data: Any, display: Display, then: str) -> Iterator[bytes | Iterator[bytes]]:
    """Yield a request body. `then` labels the progress bar once a whole file is sent."""
    if isinstance(data, bytes):
        yield data
        return
    if not isinstance(data, str | os.PathLike):
        from foldstack.client import frames  # It imports polars, which a file does not need.

        yield frames.as_parquet(frames.as_polars(data))
        return
    try:
        file = Path(data).open("rb")  # noqa: SIM115  (The `with` below closes it.)
    except OSError as error:
        raise ClientError(f"Cannot read '{data}': {error.strerror}.") from error
    with file, display.bar(DownloadColumn()) as bar:
        size = os.fstat(file.fileno()).st_size or None  # A pipe has no size.
        task = bar.add_task(f"Uploading {name_of(data)}", total=size)

        def blocks() -> Iterator[bytes]:
            while block := file.read(BLOCK_BYTES):
                yield block
                bar.advance(task, len(block))
            bar.update(task, description=f"{then} {name_of(data)}")

        yield blocks()


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `path` if the block succeeds or else is removed."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ClientError(f"'{path}' is not an ordinary file; choose another name for the output.")
    part = target.with_name(f".foldstack-{uuid4().hex}.part")
    try:
        with part.open("xb") as file:
            if target.exists():
                shutil.copymode(target, part)
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
    except OSError as error:
        raise ClientError(f"Cannot write '{path}': {error.strerror}.") from error
    finally:
        with suppress(OSError):
            part.unlink()
