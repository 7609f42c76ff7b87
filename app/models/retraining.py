"""The next version of a model: its recipe, on a new table read with its types."""

import sqlalchemy as sa

from app.datasets import catalog
from app.datasets.schemas import Rereading
from app.jobs import submission
from app.models.cache import Served
from app.models.schemas import Retraining
from app.services import Services
from app.store.records import DatasetRecord, JobRecord
from ensemble_core.model import Model
from ensemble_core.tables import ColumnType, Table


def submit(
    services: Services, served: Served, asked: Retraining, idempotency_key: str | None
) -> JobRecord:
    dataset_id = asked.dataset_id
    with catalog.open_table(services, dataset_id) as table:
        types = _corrections(served.model, table)
    if types:
        dataset_id = _retyped(services, dataset_id, types)
    with catalog.open_table(services, dataset_id) as table:
        spec = served.model.recipe_for(table)
    return submission.submit(
        services,
        dataset_id,
        spec,
        name=served.name,
        promote=asked.promote,
        idempotency_key=idempotency_key,
    )


def _corrections(model: Model, table: Table) -> dict[str, ColumnType]:
    """The columns that the upload typed otherwise than the model does."""
    wanted = {
        each.name: _type_of(each.values) if each.values else each.type
        for each in model.schema.inputs
    }
    # A target's labels keep their spelling under any type, unless numbers are taken for text
    # or text for numbers.
    target, kind = model.target.name, _type_of(model.target.classes or [0.0])
    if {kind, table.profile(target).type} in ({"number", "category"}, {"number", "text"}):
        wanted[target] = kind
    return {name: kind for name, kind in wanted.items() if table.profile(name).type != kind}


def _type_of(labels: list | tuple) -> ColumnType:
    """Of the column that they came from: numbers can serve as categories, and as classes."""
    if isinstance(labels[0], str):
        return "category"
    return "boolean" if isinstance(labels[0], bool) else "number"


def _retyped(services: Services, dataset_id: str, types: dict[str, ColumnType]) -> str:
    """A dataset from the same upload. A retry finds the one that the first try made."""
    dataset = catalog.get(services, dataset_id)
    name = f"{dataset.name[:200]} ({dataset_id}, retyped)"
    with services.database.read() as session:
        for earlier in session.scalars(sa.select(DatasetRecord).where(DatasetRecord.name == name)):
            if earlier.options["types"] == dataset.options["types"] | types:
                return earlier.id
    return catalog.reread(services, dataset_id, Rereading(name=name, types=types)).id
