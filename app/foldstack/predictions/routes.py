"""The prediction endpoints. They parse their own bodies, so they describe those for OpenAPI."""

from functools import lru_cache, partial
from typing import Any

from fastapi import APIRouter, Request, Response
from python_multipart.multipart import parse_options_header
from starlette.types import Scope

from ensemble_core.errors import InputError
from foldstack.http.access import Role
from foldstack.http.bodies import BodyLimit, json_limit, upload_limit
from foldstack.http.downloads import CSV
from foldstack.http.openapi import json_body
from foldstack.http.problems import problems
from foldstack.http.routing import Policy, PolicyRoute, StarletteRoute
from foldstack.http.uploads import FILE_CONTENT, receive_upload
from foldstack.http.validation import validated
from foldstack.models.schemas import Reference
from foldstack.predictions import batch
from foldstack.predictions.mlflow import MlflowRequest
from foldstack.predictions.request import JSON, NativeRequest
from foldstack.predictions.schemas import FileQuery, Invocation, PredictionRequest, Predictions
from foldstack.predictions.writers import PARQUET

router = APIRouter(
    tags=["predictions"], responses=problems(404, 409, 413, 422, "default"), route_class=PolicyRoute
)

_MEDIA_TYPES = {
    JSON: JSON,
    CSV: CSV,
    PARQUET: PARQUET,
    "application/parquet": PARQUET,
    "application/x-parquet": PARQUET,
}
_TEXT = {"schema": {"type": "string"}}
_TABLES: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {CSV: _TEXT, PARQUET: {"schema": {"type": "string", "format": "binary"}}},
        "headers": {
            "Foldstack-Model": {"description": "For a file: the version's id.", **_TEXT},
            "Foldstack-Warnings": {"description": "For a file: a JSON list.", **_TEXT},
        },
    }
}
# A generated client sends every default, and a query would mark its JSON rows as a file.
_FILE_PARAMETERS = [
    {
        "name": name,
        "in": "query",
        "description": schema["description"],
        "schema": {key: value for key, value in schema.items() if key != "default"},
    }
    for name, schema in FileQuery.model_json_schema()["properties"].items()
    if name != "types"
]


def _predict_limit(scope: Scope) -> BodyLimit:
    return upload_limit(scope) if scope["query_string"] else json_limit(scope)


@Policy(Role.PREDICT, body_limit=_predict_limit)
async def predict(request: Request) -> Response:
    """Score JSON rows or, with `?model=`, a file in any upload format.

    `Accept` chooses JSON, CSV or Parquet. A table has the input's columns, then the predictions.
    """
    media_type = _negotiate(dict(request.scope["headers"]).get(b"accept", b""))
    if request.scope["query_string"]:
        return await _score_file(request, _file_query(request), media_type)
    return await request.app.state.dispatcher.respond(request, NativeRequest, media_type)


router.add_api_route(
    "/predict",
    predict,
    methods=["POST"],
    route_class_override=StarletteRoute,
    operation_id="predict",
    response_model=Predictions,
    responses=_TABLES,
    openapi_extra=json_body(PredictionRequest, FILE_CONTENT) | {"parameters": _FILE_PARAMETERS},
)


@router.post(
    "/models/{ref}/invocations",
    operation_id="invoke",
    response_model=Predictions,
    openapi_extra=json_body(Invocation, {CSV: _TEXT}),
)
@Policy(Role.PREDICT)
async def invoke(ref: Reference, request: Request) -> Response:
    """Score one of MLflow's payloads. The response is the same as that of /predict."""
    if parse_options_header(request.headers.get("content-type"))[0].lower() == CSV.encode():
        return await _score_file(request, validated(FileQuery, {"model": ref}), JSON)
    return await request.app.state.dispatcher.respond(request, partial(MlflowRequest, ref))


async def _score_file(request: Request, query: FileQuery, media_type: str) -> Response:
    state = request.app.state
    await state.leases.get(query.model)  # A wrong name is refused before a long upload.
    async with receive_upload(request, state.services.storage) as (upload, _):
        return await state.dispatcher.offload(request, batch.score_file, upload, query, media_type)


def _file_query(request: Request) -> FileQuery:
    if "model" not in request.query_params:
        raise InputError(
            "The query has no 'model'; a file needs ?model=…, and JSON rows take their options "
            "in the body."
        )
    if "types" in request.query_params:
        raise InputError("'types' does not apply: a model reads with the types saved at training.")
    return validated(FileQuery, dict(request.query_params))


@lru_cache(maxsize=64)
def _negotiate(accept: bytes) -> str:
    """Return the media type that the client prefers, or JSON if it names none that is offered."""
    best, most = JSON, 0.0
    for entry in accept.split(b","):
        name, options = parse_options_header(entry)
        try:
            quality = float(options.get(b"q", 1))
        except ValueError:
            continue
        if quality > most and (
            media_type := _MEDIA_TYPES.get(name.decode("latin-1").strip().lower())
        ):
            best, most = media_type, quality
    return best
