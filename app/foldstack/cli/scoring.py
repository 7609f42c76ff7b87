"""The commands that use a model on a file."""

import json
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from foldstack.cli.errors import CommandError
from foldstack.cli.options import Json, ModelReference, ReadFlags, TableFile, with_read_options

FORMATS = {
    ".csv": "text/csv",
    ".parquet": "application/vnd.apache.parquet",
    ".json": "application/json",
}


@with_read_options
def predict(
    model: ModelReference,
    file: TableFile,
    *,
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .parquet or .json file.")],
    coverage: Annotated[float | None, Option(help="Add intervals or sets, as in 0.9.")] = None,
    threshold: Annotated[float | None, Option(help="The positive class's cutoff.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add each column's contribution.")] = False,
    members: Annotated[bool, Option("--members", help="Add each member's prediction.")] = False,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Score a file, and write its rows with their predictions."""
    from foldstack.cli import terminal, transfers
    from foldstack.cli.client import Client

    accept = FORMATS.get(output.suffix.lower())
    if accept is None:
        raise BadParameter(f"its name must end in {' or '.join(FORMATS)}.", param_hint="--output")
    if output.exists() and file.exists() and output.samefile(file):
        raise CommandError(f"'{output}' is the file to score; choose another name for the output.")
    options = {"coverage": coverage, "threshold": threshold, "explain": explain, "members": members}
    query = {"model": model, **options, **read_flags._asdict()}
    with (
        transfers.replacing(output) as written,
        transfers.sending(file, "Scoring") as body,
        Client().stream(
            "POST", "/predict", query, content=body, headers={"Accept": accept}
        ) as response,
    ):
        if "Foldstack-Model" not in response.headers:
            raise CommandError("The response did not come from a model; check FOLDSTACK_URL.")
        written.writelines(response.iter_bytes())

    warnings = json.loads(response.headers["Foldstack-Warnings"])
    terminal.warn(warnings)
    done = {
        "model": response.headers["Foldstack-Model"],
        "output": str(output),
        "warnings": warnings,
    }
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
    from foldstack.cli import terminal, transfers, views
    from foldstack.cli.client import Client, route

    client = Client()
    path = route("models", client.get(route("models", model))["id"], "evaluate")
    with transfers.uploaded(client, file, read_flags) as dataset:
        evaluation = client.post(path, {"dataset_id": dataset["id"], "by": by})
    client.delete(route("datasets", evaluation.pop("dataset_id")))
    terminal.result(evaluation, as_json, views.evaluation)
