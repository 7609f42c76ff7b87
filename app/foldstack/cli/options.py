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
Detach = Annotated[bool, Option("--detach", help="Print the job's id, and do not wait for it.")]


def _reading(meaning: str) -> Any:
    return Option(help=meaning, rich_help_panel="Reading the file")


class Reading(NamedTuple):
    """How the service should read a file. Each has the name that its messages use."""

    sheet: Annotated[str | None, _reading("Of a workbook: its name, or its number from 1.")]
    encoding: Annotated[str | None, _reading("Of a text file, such as cp1251.")]
    header: Annotated[Literal["true", "false"] | None, _reading("Whether row 1 is column names.")]
    dayfirst: Annotated[Literal["true", "false"] | None, _reading("Whether 01/02 is 1 February.")]
    decimal: Annotated[str | None, _reading("The decimal mark: a point or a comma.")]


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Offers the command's parameter `reading` as one option for each field of Reading."""

    @wraps(command)
    def with_reading(**given: Any) -> None:
        reading = Reading(*(given.pop(name) for name in Reading._fields))
        command(reading=reading, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_type_hints(Reading, include_extras=True).items()
    ]
    with_reading.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    with_reading.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return with_reading
