from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.datasets import catalog
from app.datasets.schemas import Dataset, Rereading, UploadQuery
from app.errors import problems
from app.routing import JsonRoute, Page, PagingQuery
from app.services import WithServices
from app.store.database import newest_first
from app.store.records import DatasetRecord
from app.uploads import FILE_CONTENT, receive_upload

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=JsonRoute)

_JSON_ROWS = {
    "schema": {
        "type": "object",
        "properties": {"rows": {"type": "array", "items": {"type": "object"}}},
        "required": ["rows"],
    },
    "example": {"rows": [{"tenure": 3, "churned": "yes"}, {"tenure": 40, "churned": "no"}]},
}
_BODY = {"required": True, "content": FILE_CONTENT | {"application/json": _JSON_ROWS}}


def _created(response: Response, dataset: DatasetRecord) -> Dataset:
    response.headers["Location"] = f"/datasets/{dataset.id}"
    return Dataset.model_validate(dataset)


@router.post(
    "", status_code=201, responses=problems(413, 507), openapi_extra={"requestBody": _BODY}
)
async def upload_dataset(
    query: Annotated[UploadQuery, Query()],
    request: Request,
    response: Response,
    services: WithServices,
) -> Dataset:
    """Upload CSV, Excel, Parquet, JSON or JSON Lines: as the form field `file`, or as the body."""
    options = query.read_options()
    async with receive_upload(request, services.storage) as upload:
        name = query.name or upload.filename or "dataset"
        dataset = await run_in_threadpool(catalog.add, services, upload.path, name, options)
    return _created(response, dataset)


@router.get("")
def list_datasets(paging: PagingQuery, services: WithServices) -> Page[Dataset]:
    with services.database.read() as session:
        datasets, total = newest_first(session, DatasetRecord, paging)
    return Page(items=[Dataset.model_validate(dataset) for dataset in datasets], total=total)


@router.get("/{dataset_id}", responses=problems(404))
def get_dataset(dataset_id: str, services: WithServices) -> Dataset:
    return Dataset.model_validate(catalog.get(services, dataset_id))


@router.get("/{dataset_id}/rows", responses=problems(404))
def list_rows(dataset_id: str, paging: PagingQuery, services: WithServices) -> Page[dict[str, Any]]:
    """The rows as they were understood, in the file's order."""
    with catalog.open_table(services, dataset_id) as table:
        return Page(items=table.records(paging.offset, paging.limit), total=table.rows)


@router.post("/{dataset_id}/reread", status_code=201, responses=problems(404, 507))
def reread_dataset(
    dataset_id: str, changes: Rereading, response: Response, services: WithServices
) -> Dataset:
    """Read the same upload with other options, such as a corrected type, as a new dataset."""
    return _created(response, catalog.reread(services, dataset_id, changes))


@router.delete("/{dataset_id}", status_code=204, responses=problems(404, 409))
def delete_dataset(dataset_id: str, services: WithServices) -> None:
    """Delete a dataset. Its models keep working."""
    catalog.delete(services, dataset_id)
