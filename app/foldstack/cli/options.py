"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

from typer import Argument, Option

TableFile = Annotated[Path, Argument(help="CSV, Excel, Parquet, JSON or JSON Lines.")]
ModelReference = Annotated[
    str, Argument(help="A name (its live version), name@version, or a model's id.")
]
JobId = Annotated[str, Argument(help="The job's id.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, for scripts.")]
Limit = Annotated[int, Option(help="How many to list, newest first.")]
Promote = Annotated[bool, Option("--promote", help="Make the new version the live one.")]
Force = Annotated[
    bool, Option("--force", help="Go live even with another target, other labels or more columns.")
]
Detach = Annotated[bool, Option("--detach", help="Print the job's id, and do not wait for it.")]


def _read_option(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Reading the file")


class ReadFlags(NamedTuple):
    """How the service should read a file. The fields are the upload's query options."""

    sheet: Annotated[str | None, _read_option("A workbook's sheet, by name or number from 1.")]
    encoding: Annotated[str | None, _read_option("A text file's encoding, such as cp1251.")]
    header: Annotated[
        Literal["true", "false"] | None, _read_option("Whether row 1 is column names.")
    ]
    dayfirst: Annotated[
        Literal["true", "false"] | None, _read_option("Whether 01/02 is 1 February.")
    ]
    decimal: Annotated[str | None, _read_option("The decimal mark: a point or a comma.")]
    missing: Annotated[
        list[str] | None, _read_option("A value that means no answer: 9999, or hours:9999.")
    ]


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Expose the command's parameter `read_flags` as one option for each field of ReadFlags."""

    @wraps(command)
    def with_read_flags(**given: Any) -> None:
        read_flags = ReadFlags(*(given.pop(name) for name in ReadFlags._fields))
        command(read_flags=read_flags, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "read_flags"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_type_hints(ReadFlags, include_extras=True).items()
    ]
    with_read_flags.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_read_flags.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return with_read_flags
