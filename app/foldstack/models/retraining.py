"""Training a model's next version, with its settings and column types, on a new dataset."""

import sqlalchemy as sa

from ensemble_core.errors import Notice
from ensemble_core.model.model import Model
from ensemble_core.tables import ColumnType
from ensemble_core.training import next_spec
from foldstack.datasets import catalog
from foldstack.datasets.schemas import RereadRequest
from foldstack.http.access import KeyIdentity
from foldstack.jobs import submission
from foldstack.models.cache import LoadedModel
from foldstack.models.schemas import RetrainRequest
from foldstack.services import Services
from foldstack.store.records import DatasetRecord, JobRecord


def submit(
    services: Services,
    loaded: LoadedModel,
    dataset_id: str,
    request: RetrainRequest,
    idempotency_key: str | None,
    fingerprint: str,
    key: KeyIdentity | None,
) -> JobRecord:
    with catalog.open_table(services, dataset_id) as table:
        spec = next_spec(loaded.model, table)
        labelled = table.rows - table.profile(spec.target).missing
    if request.time_limit is not None:
        spec = spec.model_copy(update={"time_limit": request.time_limit})
    return submission.submit(
        services,
        dataset_id,
        spec,
        name=loaded.name,
        promote=request.promote,
        force=request.force,
        idempotency_key=idempotency_key,
        fingerprint=fingerprint,
        submitted_by=key,
        warnings=_far_fewer_rows(loaded, labelled),
    )


def _far_fewer_rows(loaded: LoadedModel, rows: int) -> list[Notice]:
    before = loaded.model.report.rows
    if 2 * rows > before:
        return []
    message = (
        f"This version has far fewer rows to train on than version {loaded.version}: {rows:,} "
        f"against {before:,}. Retraining starts afresh, so combine the new rows with the earlier "
        "ones (POST /datasets/combine) unless those are out of date."
    )
    return [Notice("fewer_rows", message)]


def corrections(services: Services, model: Model, dataset_id: str) -> dict[str, ColumnType]:
    """Return the model's type for each column that has another type in the dataset."""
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
    """Return the type of the column that held these labels, which may be numbers."""
    if isinstance(labels[0], str):
        return "category"
    return "boolean" if isinstance(labels[0], bool) else "number"


def retype(services: Services, dataset_id: str, types: dict[str, ColumnType]) -> str:
    """Return the id of a copy of the dataset with these types. A retry reuses the first copy."""
    dataset = catalog.get(services, dataset_id)
    name = f"{dataset.name[:200]} ({dataset_id}, retyped)"
    with services.database.read() as session:
        for earlier in session.scalars(sa.select(DatasetRecord).where(DatasetRecord.name == name)):
            if earlier.options["types"] == dataset.options["types"] | types:
                return earlier.id
    return catalog.reread(services, dataset_id, RereadRequest(name=name, types=types)).id
