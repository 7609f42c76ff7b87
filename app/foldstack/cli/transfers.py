"""Files to and from the service, streamed, with a progress bar."""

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
from foldstack.cli.errors import Failure, Interrupted, Refused
from foldstack.cli.options import Reading
from foldstack.cli.text import printable

BLOCK = 1 << 20


@contextmanager
def sending(path: Path, then: str) -> Iterator[Iterator[bytes]]:
    """A request's body. `then` is what the service does once it has the whole file."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Failure(f"Cannot read '{path}': {error.strerror}.") from error
    with file, terminal.bar(DownloadColumn()) as bar:
        size = os.fstat(file.fileno()).st_size or None  # a pipe has none
        task = bar.add_task(f"Uploading {printable(path.name)}", total=size)

        def blocks() -> Iterator[bytes]:
            while block := file.read(BLOCK):
                yield block
                bar.advance(task, len(block))
            bar.update(task, description=f"{then} {printable(path.name)}")

        yield blocks()


@contextmanager
def uploaded(
    client: Client, path: Path, reading: Reading, types: list[str] | None = None
) -> Iterator[dict[str, Any]]:
    """The file as a new dataset, which is taken back if the service refuses what follows."""
    query = {"name": printable(path.name)[:255], "types": types, **reading._asdict()}
    with sending(path, "Reading") as body:
        dataset = client.call("POST", "/datasets", query, content=body)
    try:
        yield dataset
    except Refused:
        with suppress(Failure):  # the refusal is what the user needs to hear of
            client.delete(route("datasets", dataset["id"]))
        raise


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends well, and otherwise vanishes."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise Failure(f"'{path}' is not an ordinary file; choose another name for the output.")
    part = target.with_name(f".foldstack-{uuid4().hex}.part")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too tidies up
    try:
        with part.open("xb") as file:
            if target.exists():
                shutil.copymode(target, part)
            yield file
            file.flush()
            os.fsync(file.fileno())
        part.replace(target)
    except OSError as error:
        raise Failure(f"Cannot write '{path}': {error.strerror}.") from error
    except KeyboardInterrupt:
        raise Interrupted(f"Interrupted; nothing was written to '{path}'.") from None
    finally:
        with suppress(OSError):
            part.unlink()
