"""The commands that put a file through a model."""

import json
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from foldstack.cli.errors import Failure
from foldstack.cli.options import Json, ModelReference, Reading, TableFile, reads_a_file

FORMATS = {
    ".csv": "text/csv",
    ".parquet": "application/vnd.apache.parquet",
    ".json": "application/json",
}


@reads_a_file
def predict(
    model: ModelReference,
    file: TableFile,
    *,
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .parquet or .json file.")],
    coverage: Annotated[float | None, Option(help="Add intervals or sets, as in 0.9.")] = None,
    threshold: Annotated[float | None, Option(help="For the positive class, of two.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add each column's contribution.")] = False,
    members: Annotated[bool, Option("--members", help="Add each member's prediction.")] = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Score a file, and write its rows with their predictions."""
    from foldstack.cli import terminal, transfers
    from foldstack.cli.client import Client

    accept = FORMATS.get(output.suffix.lower())
    if accept is None:
        raise BadParameter(f"its name must end in {' or '.join(FORMATS)}.", param_hint="--output")
    if output.exists() and file.exists() and output.samefile(file):
        raise Failure(f"'{output}' is the file to score; choose another name for the output.")
    asked = {"coverage": coverage, "threshold": threshold, "explain": explain, "members": members}
    query = {"model": model, **asked, **reading._asdict()}
    with (
        transfers.replacing(output) as written,
        transfers.sending(file, "Scoring") as body,
        Client().stream(
            "POST", "/predict", query, content=body, headers={"Accept": accept}
        ) as reply,
    ):
        if "Foldstack-Model" not in reply.headers:
            raise Failure("The reply did not come from a model; check FOLDSTACK_URL.")
        written.writelines(reply.iter_bytes())

    warnings = json.loads(reply.headers["Foldstack-Warnings"])
    terminal.warn(warnings)
    done = {"model": reply.headers["Foldstack-Model"], "output": str(output), "warnings": warnings}
    terminal.result(done, as_json, lambda _: terminal.say(f"Wrote {output}"))


@reads_a_file
def evaluate(
    model: ModelReference, file: TableFile, *, as_json: Json = False, reading: Reading
) -> None:
    """Measure a model on a file that has the true answers."""
    from foldstack.cli import terminal, transfers, views
    from foldstack.cli.client import Client, route

    client = Client()
    path = route("models", client.get(route("models", model))["id"], "evaluate")
    with transfers.uploaded(client, file, reading) as dataset:
        evaluation = client.post(path, {"dataset_id": dataset["id"]})
    client.delete(route("datasets", evaluation.pop("dataset_id")))
    terminal.result(evaluation, as_json, views.evaluation)
