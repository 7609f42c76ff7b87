"""The endpoints for the monitor and for outcomes."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldstack.datasets.catalog import SMALL_FILE_BYTES
from foldstack.datasets.routes import created
from foldstack.datasets.schemas import Dataset
from foldstack.http.access import Role
from foldstack.http.bodies import json_limit, upload_limit
from foldstack.http.openapi import json_body
from foldstack.http.problems import problems
from foldstack.http.routing import Policy, PolicyRoute, WithServices
from foldstack.http.uploads import FILE_CONTENT, receive_upload
from foldstack.models.schemas import Reference
from foldstack.monitor import live_score, outcomes, reports
from foldstack.monitor.schemas import (
    MonitorReport,
    Name,
    OutcomesDatasetRequest,
    OutcomesQuery,
    OutcomesReceipt,
    OutcomesRequest,
    Window,
)

router = APIRouter(
    prefix="/models", tags=["monitor"], responses=problems(404, 409, 503), route_class=PolicyRoute
)


@router.get("/{ref}/monitor")
@Policy(Role.READ)
async def monitor_model(
    ref: Reference, window: Annotated[Window, Query()], request: Request, services: WithServices
) -> MonitorReport:
    """Compare the rows that a version served with its training rows, and score it on outcomes."""
    state = request.app.state
    loaded = await state.leases.get(ref)
    report = await run_in_threadpool(reports.report, services, loaded, window)
    if report.outcomes.rows:
        days = (report.since, report.until)
        live = await state.offload.run(request, live_score.measure, loaded.id, *days)
        report.outcomes = report.outcomes.model_copy(update=live)
    return report


@router.post(
    "/{name}/outcomes",
    responses=problems(413, 507),
    openapi_extra=json_body(OutcomesRequest, FILE_CONTENT),
)
@Policy(Role.TRAIN, body_limit=upload_limit)
async def send_outcomes(
    name: Name,
    query: Annotated[OutcomesQuery, Query()],
    request: Request,
    services: WithServices,
) -> OutcomesReceipt:
    """Record what really happened to rows that were predicted with ids, from JSON or a file."""
    state = request.app.state
    loaded = await state.leases.get(name)
    async with receive_upload(request, services.storage) as (source, _):
        await run_in_threadpool(state.monitor.catch_up)
        arguments = (loaded.name, loaded.model.target, source, query, json_limit(request.scope))
        if source.stat().st_size > SMALL_FILE_BYTES:
            return await state.offload.run(request, outcomes.record, *arguments)
        return await run_in_threadpool(outcomes.record, services, *arguments)


@router.post("/{name}/outcomes/dataset", status_code=201, responses=problems(507))
@Policy(Role.TRAIN)
async def make_outcomes_dataset(
    name: Name, request: Request, response: Response, body: OutcomesDatasetRequest | None = None
) -> Dataset:
    """Make a dataset of the kept rows that have outcomes, to combine, retrain or compare with."""
    state = request.app.state
    loaded = await state.leases.get(name)
    dataset_name = body.name if body else None
    dataset = await state.offload.run(request, outcomes.make_dataset, loaded.name, dataset_name)
    return created(response, dataset)
