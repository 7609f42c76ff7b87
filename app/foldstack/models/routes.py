"""The endpoints for listing, promoting, evaluating, retraining and downloading models."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from foldstack.http.access import Role, require_to_promote
from foldstack.http.bodies import upload_limit
from foldstack.http.downloads import CSV, file_response, saved_as
from foldstack.http.problems import problems
from foldstack.http.routing import Page, Policy, PolicyRoute, WithServices
from foldstack.http.uploads import FILE_CONTENT, receive_upload
from foldstack.jobs import submission
from foldstack.jobs.routes import IdempotencyKey, WaitingQuery, accepted
from foldstack.jobs.schemas import Job
from foldstack.models import importing, registry, retraining, scoring
from foldstack.models.cache import reading_files
from foldstack.models.schemas import (
    ComparisonRequest,
    ComparisonResponse,
    EffectQuery,
    EffectResponse,
    EvaluationRequest,
    EvaluationResponse,
    ImportQuery,
    ListedModel,
    ModelDetail,
    ModelFilter,
    PromoteOptions,
    Reference,
    RetrainRequest,
)
from foldstack.store.database import newest_first
from foldstack.store.records import ModelRecord, NameRecord

router = APIRouter(prefix="/models", tags=["models"], route_class=PolicyRoute)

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
@Policy(Role.READ)
def list_models(
    query: Annotated[ModelFilter, Query()], services: WithServices
) -> Page[ListedModel]:
    """List the models, newest first."""
    conditions = [] if query.name is None else [ModelRecord.name == query.name]
    if query.live is not None:
        conditions.append(_IS_LIVE if query.live else ~_IS_LIVE)
    with services.database.read() as session:
        records, total = newest_first(session, ModelRecord, query, *conditions)
        items = [ListedModel(**_identity(session, record), **record.summary) for record in records]
    return Page(items=items, total=total)


@router.post(
    "",
    status_code=201,
    responses=problems(409, 413, 507),
    openapi_extra={"requestBody": {"required": True, "content": FILE_CONTENT}},
)
@Policy(Role.TRAIN, body_limit=upload_limit)
async def import_model(
    query: Annotated[ImportQuery, Query()],
    request: Request,
    response: Response,
    services: WithServices,
) -> ModelDetail:
    """Add a model's file, as the form field `file` or as the body, as a name's next version."""
    require_to_promote(request.scope, query.promote, query.force)
    async with receive_upload(request, services.storage) as (upload, _):
        model_id = await request.app.state.offload.run(
            request, importing.add, upload, query, request.scope["key"]
        )
    response.headers["Location"] = f"/models/{model_id}"
    return await run_in_threadpool(get_model, model_id, services)


@router.get("/{ref}", responses=problems(404))
@Policy(Role.READ)
def get_model(ref: Reference, services: WithServices) -> ModelDetail:
    with services.database.read() as session:
        record = registry.resolve(session, ref, with_report=True)
        return ModelDetail(**_identity(session, record), **record.report)


@router.delete("/{ref}", status_code=204, responses=problems(404, 409))
@Policy(Role.ADMIN)
def delete_model(ref: Reference, services: WithServices) -> None:
    """Delete one version. No API process serves it after the response."""
    registry.delete(services, registry.get(services, ref))


@router.post("/{ref}/promote", responses=problems(404, 409))
@Policy(Role.ADMIN)
async def promote_model(
    ref: Reference,
    query: Annotated[PromoteOptions, Query()],
    request: Request,
    services: WithServices,
    body: PromoteOptions | None = None,
) -> ModelDetail:
    """Make a version the live one in every API process, for a release or a rollback."""
    loaded = await request.app.state.leases.get(ref)  # A model that cannot load is refused.
    force = query.force or bool(body and body.force)
    await run_in_threadpool(
        registry.promote, services, loaded.id, loaded.name, force, request.scope["key"]
    )
    return await run_in_threadpool(get_model, loaded.id, services)


@router.post("/{ref}/evaluate", responses=problems(404, 409))
@Policy(Role.READ)
async def evaluate_model(
    ref: Reference, body: EvaluationRequest, request: Request
) -> EvaluationResponse:
    """Score the model on a dataset's labelled rows, read with the model's own types."""
    return await request.app.state.offload.run(request, scoring.evaluate, ref, body)


@router.get("/{ref}/effects", responses=problems(404, 409))
@Policy(Role.READ)
async def column_effect(
    ref: Reference, query: Annotated[EffectQuery, Query()], request: Request
) -> EffectResponse:
    """Show how the mean prediction moves with one column, which is its partial dependence."""
    return await request.app.state.offload.run(request, scoring.effects, ref, query.column)


@router.post("/{ref}/compare", responses=problems(404, 409))
@Policy(Role.READ)
async def compare_models(
    ref: Reference, body: ComparisonRequest, request: Request
) -> ComparisonResponse:
    """Score this model and another on the dataset's rows that neither trained on."""
    return await request.app.state.offload.run(request, scoring.compare, ref, body)


@router.post("/{ref}/retrain", status_code=202, responses=problems(404, 409, 429, 507))
@Policy(Role.TRAIN)
async def retrain_model(
    ref: Reference,
    body: RetrainRequest,
    waiting: WaitingQuery,
    request: Request,
    response: Response,
    services: WithServices,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Train the next version on a dataset, with this version's settings, task and features."""
    require_to_promote(request.scope, body.promote, body.force)
    state, dataset_id = request.app.state, body.dataset_id
    fingerprint = submission.fingerprint_of(ref, body.model_dump_json(exclude_defaults=True))
    if job := await run_in_threadpool(
        submission.earlier_job, services, idempotency_key, fingerprint
    ):
        return await accepted(request, response, job, waiting)
    loaded = await state.leases.get(ref)
    dataset_id = await state.offload.run(request, retraining.dataset_for, loaded.id, dataset_id)
    job = await run_in_threadpool(
        retraining.submit,
        services,
        loaded,
        dataset_id,
        body,
        idempotency_key,
        fingerprint,
        request.scope["key"],
    )
    return await accepted(request, response, job, waiting)


@router.get("/{ref}/held-out", **_file(CSV))
@Policy(Role.READ)
async def held_out_predictions(
    ref: Reference, request: Request, services: WithServices
) -> Response:
    """Download each training row's held-out predictions, by member and for the ensemble."""
    with services.storage.scratch() as target:
        filename = await request.app.state.offload.run(request, scoring.write_held_out, target, ref)
        return file_response(target, CSV, saved_as(filename))


@router.get("/{ref}/download", **_file(_JOBLIB))
@Policy(Role.READ)
def download_model(ref: Reference, services: WithServices) -> Response:
    """Download the model's file, which `ensemble_core.load` opens."""
    record = registry.get(services, ref)
    headers = saved_as(f"{record.name}-{record.version}.joblib")
    with reading_files(services, record):
        return file_response(services.storage.local(record.model_key), _JOBLIB, headers)
