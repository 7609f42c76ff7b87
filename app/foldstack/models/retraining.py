"""The next version of a model: its recipe, on a new table read with its types."""

import sqlalchemy as sa

from ensemble_core.model.model import Model
from ensemble_core.tables import ColumnType
from ensemble_core.training import next_spec
from foldstack.datasets import catalog
from foldstack.datasets.schemas import Rereading
from foldstack.jobs import submission
from foldstack.models.cache import Served
from foldstack.offload.context import Desk
from foldstack.services import Services
from foldstack.store.records import DatasetRecord, JobRecord


def submit(
    services: Services, served: Served, dataset_id: str, promote: bool, idempotency_key: str | None
) -> JobRecord:
    with catalog.open_table(services, dataset_id) as table:
        spec = next_spec(served.model, table)
    return submission.submit(
        services,
        dataset_id,
        spec,
        name=served.name,
        promote=promote,
        idempotency_key=idempotency_key,
    )


def corrections(services: Services, model: Model, dataset_id: str) -> dict[str, ColumnType]:
    """The columns that the upload typed otherwise than the model does."""
    with catalog.open_table(services, dataset_id) as table:
        profile = table.profile
    wanted = {
        each.name: _type_of(each.values) if each.values else each.type
        for each in model.schema.inputs
    }
    # A target's labels keep their spelling under any type, unless numbers are taken for text
    # or text for numbers.
    target, kind = model.target.name, _type_of(model.target.classes or [0.0])
    if {kind, profile(target).type} in ({"number", "category"}, {"number", "text"}):
        wanted[target] = kind
    return {name: kind for name, kind in wanted.items() if profile(name).type != kind}


def _type_of(labels: list | tuple) -> ColumnType:
    """Of the column that they came from: numbers can serve as categories, and as classes."""
    if isinstance(labels[0], str):
        return "category"
    return "boolean" if isinstance(labels[0], bool) else "number"


def retype(desk: Desk, dataset_id: str, types: dict[str, ColumnType]) -> str:
    """A dataset from the same upload. A retry finds the one that the first try made."""
    services = desk.services
    dataset = catalog.get(services, dataset_id)
    name = f"{dataset.name[:200]} ({dataset_id}, retyped)"
    with services.database.read() as session:
        for earlier in session.scalars(sa.select(DatasetRecord).where(DatasetRecord.name == name)):
            if earlier.options["types"] == dataset.options["types"] | types:
                return earlier.id
    return catalog.reread(services, dataset_id, Rereading(name=name, types=types)).id
