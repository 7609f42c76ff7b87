"""The commands that start, follow and stop jobs."""

import json
from typing import Annotated, Any

from typer import BadParameter, Option

from foldstack.cli.options import (
    Detach,
    JobId,
    Json,
    ModelReference,
    Promote,
    Reading,
    TableFile,
    reads_a_file,
)

Types = Annotated[
    list[str] | None,
    Option(help="Corrects a type, as in zip:category.", rich_help_panel="Reading the file"),
]


def _recipe(meaning: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=meaning, rich_help_panel="How to train", **settings)


@reads_a_file
def train(
    file: TableFile,
    *,
    target: Annotated[str, Option(help="The column to predict.")],
    name: Annotated[
        str | None, Option(help="The model's name. Reuse it for a new version.")
    ] = None,
    method: Annotated[
        str | None, _recipe("auto (default), bagging, blend, stack or select.")
    ] = None,
    task: Annotated[str | None, _recipe("classification or regression.")] = None,
    metric: Annotated[str | None, _recipe("Such as roc_auc, log_loss, f1, rmse or mae.")] = None,
    positive: Annotated[str | None, _recipe("The class of interest, of two.")] = None,
    ignore: Annotated[list[str] | None, _recipe("A column to leave out. Repeatable.")] = None,
    group: Annotated[str | None, _recipe("A column whose groups are held out whole.")] = None,
    time: Annotated[str | None, _recipe("A column that orders the rows in time.")] = None,
    time_limit: Annotated[float | None, _recipe("Seconds for the whole job.")] = None,
    seed: Annotated[int | None, _recipe("The same seed gives the same model.")] = None,
    learner: Annotated[str | None, _recipe("bagging: what to bag.")] = None,
    n_members: Annotated[int | None, _recipe("bagging: how many members.")] = None,
    member: Annotated[
        list[str] | None, _recipe("blend, stack, select: a learner. Repeatable.")
    ] = None,
    column: Annotated[
        list[str] | None, _recipe("blend, stack, select: a column of predictions. Repeatable.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        _recipe("Any field of a job, as in validation.folds=10.", "--set", metavar="FIELD=JSON"),
    ] = None,
    types: Types = None,
    promote: Promote = False,
    detach: Detach = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Upload a table, train on it, and show the members' scores."""
    from foldstack.cli import following, terminal, transfers
    from foldstack.cli.client import Client

    passed = [{"learner": "column", "columns": [each], "name": each} for each in column or []]
    request = _given(
        target=target,
        name=name,
        method=method,
        task=task,
        metric=metric,
        positive=positive,
        ignore=ignore,
        validation=_given(group=group, time=time),
        time_limit=time_limit,
        seed=seed,
        learner=learner,
        n_members=n_members,
        members=[*(member or []), *passed] or None,
        promote=promote,
    )
    for assignment in fields or []:
        _assign(request, assignment)
    client = Client()
    with transfers.uploaded(client, file, reading, types) as dataset:
        terminal.warn(dataset["warnings"])
        job = following.start(client, "/jobs", request | {"dataset_id": dataset["id"]})
    following.report(client, job, as_json, detach)


@reads_a_file
def retrain(
    model: ModelReference,
    file: TableFile,
    *,
    promote: Promote = False,
    detach: Detach = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Train a model's next version on newer data, with the same recipe."""
    from foldstack.cli import following, terminal, transfers
    from foldstack.cli.client import Client, route

    client = Client()
    path = route("models", client.get(route("models", model))["id"], "retrain")
    with transfers.uploaded(client, file, reading) as dataset:
        terminal.warn(dataset["warnings"])
        job = following.start(client, path, {"dataset_id": dataset["id"], "promote": promote})
    following.report(client, job, as_json, detach)


def watch(job: JobId, as_json: Json = False) -> None:
    """Follow a job to its end, and show its model."""
    from foldstack.cli import following
    from foldstack.cli.client import Client, route

    client = Client()
    following.report(client, client.get(route("jobs", job)), as_json)


def cancel(job: JobId, as_json: Json = False) -> None:
    """Stop a job, queued or running."""
    from foldstack.cli import terminal, views
    from foldstack.cli.client import Client, route

    terminal.result(Client().post(route("jobs", job, "cancel")), as_json, views.job)


def _given(**fields: Any) -> dict[str, Any]:
    """Defaults are the service's, so only what the user said is sent."""
    return {name: value for name, value in fields.items() if value is not None}


def _assign(request: dict[str, Any], assignment: str) -> None:
    path, equals, text = assignment.partition("=")
    if not equals:
        raise BadParameter("write FIELD=VALUE, as in weights=greedy.", param_hint="--set")
    *parents, name = path.split(".")
    for parent in parents:
        request = request.setdefault(parent, {})
        if not isinstance(request, dict):
            raise BadParameter(f"{parent!r} already has a value.", param_hint="--set")
    try:
        request[name] = json.loads(text)
    except json.JSONDecodeError:
        request[name] = text
