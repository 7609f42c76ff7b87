"""The endpoints for uploading, inspecting and deleting datasets."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldstack.datasets import catalog
from foldstack.datasets.schemas import (
    CombineRequest,
    Dataset,
    DeleteOptions,
    RereadRequest,
    UploadQuery,
)
from foldstack.http.access import Role
from foldstack.http.bodies import upload_limit
from foldstack.http.problems import problems
from foldstack.http.routing import Page, PagingQuery, Policy, PolicyRoute, WithServices
from foldstack.http.uploads import FILE_CONTENT, receive_upload
from foldstack.store.database import newest_first
from foldstack.store.records import DatasetRecord

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=PolicyRoute)

_JSON_ROWS = {
    "schema": {
        "type": "object",
        "properties": {"rows": {"type": "array", "items": {"type": "object"}}},
        "required": ["rows"],
    },
    "example": {"rows": [{"tenure": 3, "churned": "yes"}, {"tenure": 40, "churned": "no"}]},
}
_BODY = {"required": True, "content": FILE_CONTENT | {"application/json": _JSON_ROWS}}


async def _create(request: Request, response: Response, upload: Path, *how: Any) -> Dataset:
    state = request.app.state
    if upload.stat().st_size > catalog.SMALL_FILE_BYTES:
        dataset = await state.offload.run(request, catalog.add, upload, *how)
    else:
        dataset = await run_in_threadpool(catalog.add, state.services, upload, *how)
    return created(response, dataset)


def created(response: Response, dataset: DatasetRecord) -> Dataset:
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return Dataset.model_validate(dataset)


@router.post(
    "", status_code=201, responses=problems(413, 503, 507), openapi_extra={"requestBody": _BODY}
)
@Policy(Role.TRAIN, body_limit=upload_limit)
async def upload_dataset(
    query: Annotated[UploadQuery, Query()],
    request: Request,
    response: Response,
    services: WithServices,
) -> Dataset:
    """Upload CSV, Excel, Parquet, JSON or JSON Lines, as the form field `file` or as the body."""
    options = query.read_options()
    async with receive_upload(request, services.storage) as (upload, filename):
        name = query.name or filename or "dataset"
        return await _create(request, response, upload, name, options, {})


@router.post("/combine", status_code=201, responses=problems(404, 503, 507))
@Policy(Role.TRAIN)
async def combine_datasets(body: CombineRequest, request: Request, response: Response) -> Dataset:
    """Make one dataset of several, with columns matched by name and read alike."""
    return created(response, await request.app.state.offload.run(request, catalog.combine, body))


@router.get("")
@Policy(Role.READ)
def list_datasets(paging: PagingQuery, services: WithServices) -> Page[Dataset]:
    """List the datasets, newest first."""
    with services.database.read() as session:
        datasets, total = newest_first(session, DatasetRecord, paging)
    return Page(items=[Dataset.model_validate(dataset) for dataset in datasets], total=total)


@router.get("/{dataset_id}", responses=problems(404))
@Policy(Role.READ)
def get_dataset(dataset_id: str, services: WithServices) -> Dataset:
    return Dataset.model_validate(catalog.get(services, dataset_id))


@router.get("/{dataset_id}/rows", responses=problems(404))
@Policy(Role.READ)
def list_rows(dataset_id: str, paging: PagingQuery, services: WithServices) -> Page[dict[str, Any]]:
    """List the rows with their parsed values, in the file's order."""
    with catalog.open_table(services, dataset_id) as table:
        return Page(items=table.records(paging.offset, paging.limit), total=table.rows)


@router.post("/{dataset_id}/reread", status_code=201, responses=problems(404, 503, 507))
@Policy(Role.TRAIN)
async def reread_dataset(
    dataset_id: str,
    changes: RereadRequest,
    request: Request,
    response: Response,
    services: WithServices,
) -> Dataset:
    """Read the same upload with other options, such as a corrected type, as a new dataset."""
    with services.storage.scratch() as copy:
        how = await run_in_threadpool(catalog.copy_upload, services, dataset_id, changes, copy)
        return await _create(request, response, copy, *how)


@router.delete("/{dataset_id}", status_code=204, responses=problems(404, 409))
@Policy(Role.TRAIN)
def delete_dataset(
    dataset_id: str, options: Annotated[DeleteOptions, Query()], services: WithServices
) -> None:
    """Delete a dataset. Its models keep working."""
    catalog.delete(services, dataset_id, options.unused)
