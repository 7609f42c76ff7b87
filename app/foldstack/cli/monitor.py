"""The commands that watch a live model, gather newer rows and compare two versions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foldstack.cli.options import Json, ModelReference, ReadFlags, TableFile, with_read_options

ModelName = Annotated[str, Argument(help="A model's name.")]
DatasetName = Annotated[str | None, Option("--name", help="The new dataset's name.")]


def monitor(
    model: ModelReference,
    days: Annotated[int | None, Option(help="How many days to cover. Default: 7.")] = None,
    until: Annotated[str | None, Option(help="The last day, as in 2025-01-31.")] = None,
    as_json: Json = False,
) -> None:
    """Show whether a model's rows have drifted, and its score on their outcomes."""
    from foldstack.cli import monitor_views, session, terminal

    terminal.result(session.connect().monitor(model, days, until), as_json, monitor_views.monitor)


@with_read_options
def outcomes(
    model: ModelName,
    file: TableFile,
    *,
    id_column: Annotated[str, Option(help="The file's column of ids.")] = "id",
    actual_column: Annotated[
        str | None, Option(help="The column of outcomes. Default: actual, or else the target.")
    ] = None,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Send what really happened to rows that were predicted with ids."""
    from foldstack.cli import monitor_views, session, terminal

    receipt = session.connect().outcomes(
        model, file, id_column=id_column, actual_column=actual_column, **read_flags._asdict()
    )
    terminal.result(receipt, as_json, monitor_views.receipt)


def outcomes_dataset(model: ModelName, name: DatasetName = None, as_json: Json = False) -> None:
    """Make a dataset of the rows whose outcomes have arrived, and print its id."""
    from foldstack.cli import monitor_views, session, terminal

    dataset = session.connect().outcomes_dataset(model, name)
    terminal.result(dataset, as_json, monitor_views.new_dataset)


@with_read_options
def combine(
    files: Annotated[list[Path], Argument(help="Two or more files, or datasets' ids.")],
    *,
    name: DatasetName = None,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Make one dataset of several, and print its id, which other commands take as a file."""
    from foldstack.cli import monitor_views, session, terminal

    dataset = session.connect().combine(*files, name=name, **read_flags._asdict())
    terminal.result(dataset, as_json, monitor_views.new_dataset)


@with_read_options
def compare(
    model: ModelReference,
    against: ModelReference,
    file: TableFile,
    *,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Score two versions on the rows of a file that neither trained on."""
    from foldstack.cli import monitor_views, session, terminal

    comparison = session.connect().compare(model, against, file, **read_flags._asdict())
    terminal.result(
        comparison, as_json, lambda _: monitor_views.compared(model, against, comparison)
    )
