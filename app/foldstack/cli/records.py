"""The commands that list and inspect records, and choose the live version."""

from typing import Annotated

from typer import Argument, Option

from foldstack.cli.errors import CommandError
from foldstack.cli.options import Force, Json, Limit, ModelReference
from foldstack.client.errors import Refused

DEFAULT_LIMIT = 20


def models(
    name: Annotated[str | None, Argument(help="Only the versions of this name.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    as_json: Json = False,
) -> None:
    """List models, with their scores."""
    _list("models", as_json, name=name, limit=limit)


def jobs(
    status: Annotated[str | None, Option(help="Only this status, such as failed.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    as_json: Json = False,
) -> None:
    """List jobs."""
    _list("jobs", as_json, status=status, limit=limit)


def datasets(limit: Limit = DEFAULT_LIMIT, as_json: Json = False) -> None:
    """List datasets."""
    _list("datasets", as_json, limit=limit)


def keys(limit: Limit = DEFAULT_LIMIT, as_json: Json = False) -> None:
    """List keys, without their secrets."""
    _list("keys", as_json, limit=limit)


def _list(collection: str, as_json: bool, **query: object) -> None:
    from foldstack.cli import session, terminal, views

    page = getattr(session.connect(), collection)(**query)
    terminal.result(page, as_json, getattr(views, collection))


def inspect(
    reference: Annotated[str, Argument(help="A model's name or name@version, or any id.")],
    as_json: Json = False,
) -> None:
    """Show a model's report, a job, or a dataset's columns."""
    from foldstack.cli import session, terminal, views

    client = session.connect()
    for kind in ("model", "job", "dataset"):
        try:
            return terminal.result(getattr(client, kind)(reference), as_json, getattr(views, kind))
        except Refused as error:
            if error.status != 404:
                raise
    raise CommandError(f"There is no model, job or dataset '{reference}'; try `foldstack models`.")


def promote(
    model: ModelReference,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a version the live one, for a release or a rollback."""
    from foldstack.cli import session, terminal, views

    live = session.connect().promote(model, force)
    terminal.result(live, as_json, lambda _: terminal.say(f"{views.reference(live)} is live."))
