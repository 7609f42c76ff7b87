from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from foldstack.errors import problems
from foldstack.http.downloads import file_response, saved_as
from foldstack.http.routing import JsonRoute, Page
from foldstack.http.safe_csv import CSV
from foldstack.jobs.routes import IdempotencyKey, WaitingQuery, accepted
from foldstack.jobs.schemas import Job
from foldstack.models import registry, retraining, scoring
from foldstack.models.cache import reading_files
from foldstack.models.schemas import (
    Evaluated,
    ListedModel,
    Model,
    ModelFilter,
    OnDataset,
    Promotion,
    Reference,
    Retraining,
)
from foldstack.services import WithServices
from foldstack.store.database import newest_first
from foldstack.store.records import ModelRecord, NameRecord

router = APIRouter(prefix="/models", tags=["models"], route_class=JsonRoute)

_JOBLIB = "application/octet-stream"
_IS_LIVE = sa.exists().where(
    NameRecord.name == ModelRecord.name, NameRecord.live_version == ModelRecord.version
)


def _file(media_type: str) -> dict[str, Any]:
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    return {
        "response_class": Response,
        "responses": {200: {"content": content}} | problems(404, 409),
    }


def _identity(session: Session, record: ModelRecord) -> dict[str, Any]:
    return vars(record) | {"live": registry.is_live(session, record)}


@router.get("")
def list_models(
    query: Annotated[ModelFilter, Query()], services: WithServices
) -> Page[ListedModel]:
    conditions = [] if query.name is None else [ModelRecord.name == query.name]
    if query.live is not None:
        conditions.append(_IS_LIVE if query.live else ~_IS_LIVE)
    with services.database.read() as session:
        records, total = newest_first(session, ModelRecord, query, *conditions)
        items = [ListedModel(**_identity(session, record), **record.summary) for record in records]
    return Page(items=items, total=total)


@router.get("/{ref}", responses=problems(404))
def get_model(ref: Reference, services: WithServices) -> Model:
    with services.database.read() as session:
        record = registry.resolve(session, ref, with_report=True)
        return Model(**_identity(session, record), **record.report)


@router.delete("/{ref}", status_code=204, responses=problems(404, 409))
def delete_model(ref: Reference, services: WithServices) -> None:
    """Delete one version. No API process serves it once this replies."""
    registry.delete(services, registry.get(services, ref))


@router.post("/{ref}/promote", responses=problems(404, 409))
async def promote_model(
    ref: Reference,
    query: Annotated[Promotion, Query()],
    request: Request,
    services: WithServices,
    body: Promotion | None = None,
) -> Model:
    """Make a version the live one in every API process, for a release or a rollback."""
    served = await request.app.state.lanes.leases.get(ref)  # one that cannot open stays out
    force = query.force or bool(body and body.force)
    await run_in_threadpool(registry.promote, services, served.id, served.name, force)
    return await run_in_threadpool(get_model, served.id, services)


@router.post("/{ref}/evaluate", responses=problems(404, 409))
async def evaluate_model(ref: Reference, body: OnDataset, request: Request) -> Evaluated:
    """Score the model on a dataset's labelled rows, read with the model's own types."""
    scorers = request.app.state.lanes.scorers
    return await scorers.run(request, scoring.evaluate, ref, body.dataset_id)


@router.post("/{ref}/retrain", status_code=202, responses=problems(404, 409, 429, 507))
async def retrain_model(
    ref: Reference,
    body: Retraining,
    waiting: WaitingQuery,
    request: Request,
    response: Response,
    services: WithServices,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Train the name's next version on a dataset, with this one's recipe, task and features."""
    lanes, dataset_id = request.app.state.lanes, body.dataset_id
    served = await lanes.leases.get(ref)
    if types := await run_in_threadpool(retraining.corrections, services, served.model, dataset_id):
        dataset_id = await lanes.scorers.run(request, retraining.retype, dataset_id, types)
    job = await run_in_threadpool(
        retraining.submit, services, served, dataset_id, body.promote, idempotency_key
    )
    return await accepted(request, response, job, waiting)


@router.get("/{ref}/held-out", **_file(CSV))
async def held_out_predictions(ref: Reference, request: Request) -> Response:
    """Each training row's held-out predictions, by member and for the ensemble."""
    return await request.app.state.lanes.score(request, scoring.write_held_out, ref)


@router.get("/{ref}/download", **_file(_JOBLIB))
def download_model(ref: Reference, services: WithServices) -> Response:
    """The model's file, for `ensemble_core.load`."""
    record = registry.get(services, ref)
    headers = saved_as(f"{record.name}-{record.version}.joblib")
    with reading_files(services, record):
        return file_response(services.storage.local(record.model_key), _JOBLIB, headers)
