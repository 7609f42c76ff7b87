"""The commands that use a model."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from foldstack.cli.options import Json, ModelReference, ReadFlags, TableFile, with_read_options


@with_read_options
def predict(
    model: ModelReference,
    file: TableFile,
    *,
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .parquet or .json file.")],
    coverage: Annotated[float | None, Option(help="Add intervals or sets, as in 0.9.")] = None,
    threshold: Annotated[float | None, Option(help="The positive class's cutoff.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add each column's contribution.")] = False,
    reasons: Annotated[int | None, Option(help="Add this many strongest contributions.")] = None,
    members: Annotated[bool, Option("--members", help="Add each member's prediction.")] = False,
    id_column: Annotated[
        str | None, Option(help="A column of ids, so that outcomes can follow.")
    ] = None,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Score a file, and write its rows with their predictions."""
    from foldstack.cli import session, terminal
    from foldstack.client.predictions import FORMATS

    if output.suffix.lower() not in FORMATS:
        raise BadParameter(f"its name must end in {' or '.join(FORMATS)}.", param_hint="--output")
    options = {"coverage": coverage, "threshold": threshold, "explain": explain, "members": members}
    with session.writing(output):
        done = session.connect().predict_file(
            model,
            file,
            output,
            reasons=reasons,
            id_column=id_column,
            **options,
            **read_flags._asdict(),
        )
    terminal.result(done, as_json, lambda _: terminal.say(f"Wrote {output}"))


@with_read_options
def evaluate(
    model: ModelReference,
    file: TableFile,
    *,
    by: Annotated[str | None, Option(help="Also score each value of this column.")] = None,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Measure a model on a file that has the true answers."""
    from foldstack.cli import session, terminal, views

    client = session.connect()
    model_id = client.model(model)["id"]  # A wrong name needs no upload.
    with client.uploaded(file, keep=False, **read_flags._asdict()) as dataset:
        evaluation = client.evaluate(model_id, dataset, by=by)
    terminal.result(evaluation, as_json, views.evaluation)


def effects(
    model: ModelReference,
    column: Annotated[str, Option(help="One of the model's features.")],
    as_json: Json = False,
) -> None:
    """Show how the mean prediction moves with one column."""
    from foldstack.cli import session, terminal, views

    terminal.result(session.connect().effects(model, column), as_json, views.effect)
