"""The commands that start, follow and stop jobs."""

import json
from typing import Annotated, Any

from typer import BadParameter, Option

from foldstack.cli.options import (
    Detach,
    Force,
    JobId,
    Json,
    ModelReference,
    Promote,
    ReadFlags,
    TableFile,
    with_read_options,
)

Types = Annotated[
    list[str] | None,
    Option(help="Corrects a type, as in zip:category.", rich_help_panel="Reading the file"),
]


def _training_option(meaning: str, *names: str, **settings: Any) -> Any:
    return Option(*names, help=meaning, rich_help_panel="How to train", **settings)


@with_read_options
def train(
    file: TableFile,
    *,
    target: Annotated[str, Option(help="The column to predict.")],
    name: Annotated[
        str | None, Option(help="The model's name. Reuse it for a new version.")
    ] = None,
    method: Annotated[
        str | None, _training_option("auto (default), bagging, blend, stack or select.")
    ] = None,
    task: Annotated[str | None, _training_option("classification or regression.")] = None,
    metric: Annotated[
        str | None, _training_option("Such as roc_auc, log_loss, f1, rmse, mae or mape.")
    ] = None,
    quantile: Annotated[
        float | None, _training_option("Predicts this quantile, such as 0.9.")
    ] = None,
    exposure: Annotated[
        str | None, _training_option("A column to which the prediction is proportional.")
    ] = None,
    increasing: Annotated[
        list[str] | None,
        _training_option("A column that may only raise the prediction. Repeatable."),
    ] = None,
    decreasing: Annotated[
        list[str] | None,
        _training_option("A column that may only lower the prediction. Repeatable."),
    ] = None,
    costs: Annotated[
        tuple[float, float] | None,
        _training_option(
            "The cost of a false positive, then of a false negative.", metavar="FP FN"
        ),
    ] = None,
    positive: Annotated[str | None, _training_option("The class of interest, of two.")] = None,
    ignore: Annotated[
        list[str] | None, _training_option("A column to leave out. Repeatable.")
    ] = None,
    group: Annotated[
        str | None, _training_option("A column whose groups are held out whole.")
    ] = None,
    time: Annotated[str | None, _training_option("A column that orders the rows in time.")] = None,
    horizon: Annotated[
        str | None, _training_option("How far ahead you predict: steps, or such as '8 weeks'.")
    ] = None,
    time_limit: Annotated[float | None, _training_option("Seconds for the whole job.")] = None,
    seed: Annotated[int | None, _training_option("The same seed gives the same model.")] = None,
    learner: Annotated[str | None, _training_option("bagging: what to bag.")] = None,
    n_members: Annotated[int | None, _training_option("bagging: how many members.")] = None,
    member: Annotated[
        list[str] | None, _training_option("blend, stack, select: a learner. Repeatable.")
    ] = None,
    column: Annotated[
        list[str] | None,
        _training_option("blend, stack, select: a column of predictions. Repeatable."),
    ] = None,
    fields: Annotated[
        list[str] | None,
        _training_option(
            "Any field of a job, as in validation.folds=10.", "--set", metavar="FIELD=JSON"
        ),
    ] = None,
    types: Types = None,
    promote: Promote = False,
    force: Force = False,
    detach: Detach = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what the job would find, and train nothing.")
    ] = False,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Upload a table, train on it, and show the members' scores."""
    from foldstack.cli import session, terminal, views

    passed = [{"learner": "column", "columns": [each], "name": each} for each in column or []]
    request = _given(
        target=target,
        name=name,
        method=method,
        task=task,
        metric=metric,
        quantile=quantile,
        exposure=exposure,
        monotone=_monotone(increasing or [], decreasing or []),
        costs=costs and {"false_positive": costs[0], "false_negative": costs[1]},
        positive=positive,
        ignore=ignore,
        validation=_given(group=group, time=time),
        horizon=int(horizon) if horizon and horizon.isdecimal() else horizon,
        time_limit=time_limit,
        seed=seed,
        learner=learner,
        n_members=n_members,
        members=[*(member or []), *passed] or None,
        promote=promote,
        force=force,
    )
    for assignment in fields or []:
        _assign(request, assignment)
    client = session.connect()
    reading = {"types": types, **read_flags._asdict()}
    if dry_run:
        with client.uploaded(file, keep=False, **reading) as dataset:
            terminal.warn(dataset["warnings"])
            terminal.result(client.preview(dataset, **request), as_json, views.preview)
        return
    with client.uploaded(file, **reading) as dataset, session.starting():
        job = client.submit(dataset, **request)
    session.report(client, job, as_json, detach)


@with_read_options
def retrain(
    model: ModelReference,
    file: TableFile,
    *,
    time_limit: Annotated[float | None, Option(help="Seconds. Default: as before.")] = None,
    promote: Promote = False,
    force: Force = False,
    detach: Detach = False,
    as_json: Json = False,
    read_flags: ReadFlags,
) -> None:
    """Train a model's next version on newer data, with the same settings."""
    from foldstack.cli import session

    client = session.connect()
    model_id = client.model(model)["id"]  # A wrong name needs no upload.
    with client.uploaded(file, **read_flags._asdict()) as dataset, session.starting():
        job = client.submit_retraining(
            model_id, dataset, promote=promote, force=force, time_limit=time_limit
        )
    session.report(client, job, as_json, detach)


def watch(job: JobId, as_json: Json = False) -> None:
    """Follow a job to its end, and show its model."""
    from foldstack.cli import session

    client = session.connect()
    session.report(client, client.job(job), as_json)


def cancel(job: JobId, as_json: Json = False) -> None:
    """Stop a job, queued or running."""
    from foldstack.cli import session, terminal, views

    terminal.result(session.connect().cancel(job), as_json, views.job)


def _given(**fields: Any) -> dict[str, Any]:
    """Keep only the options that the user gave, so that the service applies its own defaults."""
    return {name: value for name, value in fields.items() if value is not None}


def _monotone(increasing: list[str], decreasing: list[str]) -> dict[str, str] | None:
    if both := sorted(set(increasing) & set(decreasing)):
        raise BadParameter(f"{both[0]!r} is also in --increasing.", param_hint="--decreasing")
    return dict.fromkeys(increasing, "increasing") | dict.fromkeys(decreasing, "decreasing") or None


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
