"""The commands that run the service."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ensemble_core.errors import InputError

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
        first = error.errors()[0]  # without its value, which may be a secret
        reason = first["msg"].removeprefix("Value error, ")
        variable = "_".join(["FOLDSTACK", *map(str, first["loc"][:1])]).upper()
        raise InputError(f"{variable} is not valid: {reason[0].lower()}{reason[1:]}.") from error
