"""The commands that run the service, back it up and restore it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ensemble_core.errors import FoldstackError, InputError

if TYPE_CHECKING:
    from foldstack.settings import Settings

DataDir = Annotated[
    Path | None, Option(help="Where records and files are kept.", show_default="foldstack-data")
]


def serve(
    host: Annotated[
        str | None, Option(help="Beyond loopback, requests need a key.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, Option(help="The port to listen on.", show_default="8000")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, Option(help="API processes.", show_default="1")] = None,
) -> None:
    """Start the API and a training worker. Every option is also a FOLDSTACK_* variable."""
    from foldstack.processes import supervisor

    supervisor.serve(_settings(host=host, port=port, data_dir=data_dir, workers=workers))


def worker(data_dir: DataDir = None) -> None:
    """Start one more training worker, on the same database and files as the service."""
    from foldstack.processes import supervisor

    supervisor.work(_settings(data_dir=data_dir))


def backup(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    data_dir: DataDir = None,
) -> None:
    """Copy all records and files into a data folder. The service can keep running."""
    from foldstack.backup.folder import back_up

    _copy(back_up, _settings(data_dir=data_dir), folder)
    print(f"The backup is in {folder}.")


def restore(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `backup` wrote.")],
    data_dir: DataDir = None,
) -> None:
    """Copy a backup into a data folder or database that has no records yet."""
    from foldstack.backup.folder import restore

    _copy(restore, _settings(data_dir=data_dir), folder)
    print(f"The backup in {folder} is restored.")


def _copy(
    action: Callable[["Settings", Path], list[str]], settings: "Settings", folder: Path
) -> None:
    from foldstack.services import exit_on_store_errors

    with exit_on_store_errors():
        lost = action(settings, folder)
    if lost:
        raise FoldstackError(
            f"All else was copied, but {len(lost)} files are missing: {', '.join(lost[:10])}."
        )


def _settings(**options: object) -> "Settings":
    """Options go into the environment, which is how they reach the processes started later."""
    from pydantic import ValidationError

    from foldstack.settings import Settings

    for name, value in options.items():
        if value is not None:
            os.environ[f"FOLDSTACK_{name.upper()}"] = str(value)
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]  # Its value is left out, since it may be a secret.
        reason = first["msg"].removeprefix("Value error, ")
        variable = "_".join(["FOLDSTACK", *map(str, first["loc"][:1])]).upper()
        raise InputError(f"{variable} is not valid: {reason[0].lower()}{reason[1:]}.") from error
