"""Training a model's next version, with its settings and column types, on a new dataset."""

import sqlalchemy as sa

from ensemble_core.errors import Notice
from ensemble_core.training import next_spec, next_table
from foldstack.datasets import catalog
from foldstack.jobs import submission
from foldstack.models.cache import LoadedModel, load_offloaded
from foldstack.models.schemas import RetrainRequest
from foldstack.services import Services
from foldstack.store.records import DatasetRecord, JobRecord, KeyIdentity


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


def dataset_for(services: Services, reference: str, dataset_id: str) -> str:
    """Return the dataset's id or, if the model reads it otherwise, the id of a copy read so."""
    model = load_offloaded(services, reference).model
    wanted = next_table(model, catalog.open_cells(services, dataset_id, model.known))
    name = f"{catalog.get(services, dataset_id).name[:200]} ({dataset_id}, retyped)"
    with services.database.read() as session:
        copies = session.scalars(sa.select(DatasetRecord.id).where(DatasetRecord.name == name))
        candidates = [dataset_id, *copies]
    for candidate in candidates:
        with catalog.open_table(services, candidate) as table:
            if table.equals(wanted):
                return candidate
    return catalog.add_retyped(services, dataset_id, wanted, name).id
