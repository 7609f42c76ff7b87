"""Streaming files to and from the service, with a progress bar."""

import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

from rich.progress import DownloadColumn

from foldstack.cli import terminal
from foldstack.cli.client import Client, route
from foldstack.cli.errors import CommandError, Interrupted, Refused
from foldstack.cli.options import ReadFlags
from foldstack.cli.terminal import printable

BLOCK_BYTES = 1 << 20


@contextmanager
def sending(path: Path, then: str) -> Iterator[Iterator[bytes]]:
    """Yield a request body. `then` labels the progress bar once the whole file is sent."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read '{path}': {error.strerror}.") from error
    with file, terminal.bar(DownloadColumn()) as bar:
        size = os.fstat(file.fileno()).st_size or None  # A pipe has no size.
        task = bar.add_task(f"Uploading {printable(path.name)}", total=size)

        def blocks() -> Iterator[bytes]:
            while block := file.read(BLOCK_BYTES):
                yield block
                bar.advance(task, len(block))
            bar.update(task, description=f"{then} {printable(path.name)}")

        yield blocks()


@contextmanager
def uploaded(
    client: Client, path: Path, read_flags: ReadFlags, types: list[str] | None = None
) -> Iterator[dict[str, Any]]:
    """Upload the file as a dataset, and delete that if the service refuses the next request."""
    query = {"name": printable(path.name)[:255], "types": types, **read_flags._asdict()}
    with sending(path, "Reading") as body:
        dataset = client.request("POST", "/datasets", query, content=body)
    try:
        yield dataset
    except Refused:
        with suppress(CommandError):  # The user needs to see the refusal, not this error.
            client.delete(route("datasets", dataset["id"]))
        raise


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, which replaces `path` if the block succeeds or else is removed."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise CommandError(f"'{path}' is not an ordinary file; choose another name for the output.")
    part = target.with_name(f".foldstack-{uuid4().hex}.part")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # SIGTERM must clean up too.
    try:
        with part.open("xb") as file:
            if target.exists():
                shutil.copymode(target, part)
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
    except OSError as error:
        raise CommandError(f"Cannot write '{path}': {error.strerror}.") from error
    except KeyboardInterrupt:
        raise Interrupted(f"Interrupted; nothing was written to '{path}'.") from None
    finally:
        with suppress(OSError):
            part.unlink()
