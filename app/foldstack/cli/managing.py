"""The commands that move and describe models, make keys and delete records."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from foldstack.cli.errors import CommandError
from foldstack.cli.options import Force, Json, ModelReference, Promote
from foldstack.client.errors import Refused

if TYPE_CHECKING:
    from foldstack.client.client import Client


def download(
    model: ModelReference,
    output: Annotated[Path, Option("--output", "-o", help="Where to save the file.")],
) -> None:
    """Save a model's file, for `foldstack import` or the library."""
    from foldstack.cli import session, terminal

    with session.writing(output):
        session.connect().download(model, output)
    terminal.say(f"Wrote {output}")


def import_(
    file: Annotated[Path, Argument(help="A model's file.")],
    name: Annotated[str, Option(help="The name whose next version it becomes.")],
    promote: Promote = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Add a model's file as the next version of a name."""
    from foldstack.cli import session, terminal, views

    model = session.connect().import_model(file, name, promote, force)
    terminal.result(model, as_json, views.model)


def schema(model: ModelReference) -> None:
    """Print a JSON Schema of the rows that a model takes."""
    from foldstack.cli import session, terminal

    terminal.result(session.connect().schema(model), True, print)


def create_key(
    name: Annotated[str, Argument(help="Who or what will use the key.")],
    role: Annotated[str, Option(help="predict, read, train or admin.")],
    as_json: Json = False,
) -> None:
    """Make a key, and print it this once."""
    from foldstack.cli import session, terminal

    made = session.connect().create_key(name, role)
    terminal.result(made, as_json, lambda _: terminal.say(made["key"]))
    terminal.note(f"It is not shown again. To revoke it: foldstack delete {made['id']}")


def delete(
    references: Annotated[list[str], Argument(help="A model's name or name@version, or any id.")],
    as_json: Json = False,
) -> None:
    """Delete models, finished jobs and datasets, or revoke keys."""
    from foldstack.cli import session, terminal

    client, deleted = session.connect(), []
    # All are found first, so that a mistyped one deletes nothing.
    found = dict(_find(client, reference) for reference in references)
    for record_id, (kind, label, remove) in found.items():
        remove(record_id)
        deleted.append({"kind": kind, "id": record_id})
        terminal.note(f"Deleted {kind} {label}")
    terminal.result({"deleted": deleted}, as_json, lambda _: None)


def _find(client: "Client", reference: str) -> tuple[str, tuple[str, str, Callable[[str], None]]]:
    """Return the record's id, and its kind, its label and the method that deletes it."""
    from foldstack.cli import views

    for kind in ("model", "job", "dataset", "key"):
        try:
            record = getattr(client, kind)(reference)
        except Refused as error:
            if error.status == 404 or (kind, error.status) == ("key", 403):
                continue
            raise
        label = views.reference(record) if kind == "model" else record["id"]
        remove = client.revoke_key if kind == "key" else getattr(client, f"delete_{kind}")
        return record["id"], (kind, label, remove)
    raise CommandError(f"There is no model, job, dataset or key '{reference}' for you to delete.")
