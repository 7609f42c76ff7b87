"""These handlers read their own bodies, so their OpenAPI entries are written out."""

from functools import lru_cache, partial
from typing import Any

from fastapi import APIRouter, Request, Response
from python_multipart.multipart import parse_options_header

from ensemble_core.errors import InputError
from foldstack.errors import problems
from foldstack.http.bodies import read_start
from foldstack.http.openapi import json_body
from foldstack.http.safe_csv import CSV
from foldstack.http.uploads import FILE_CONTENT, receive_upload
from foldstack.models.schemas import Reference
from foldstack.predictions import batch
from foldstack.predictions.dispatch import Lanes
from foldstack.predictions.mlflow import MlflowQuestion
from foldstack.predictions.native import RowsQuestion
from foldstack.predictions.request import JSON, validated
from foldstack.predictions.schemas import FileQuery, Invocation, PredictionRequest, Predictions
from foldstack.predictions.writers import PARQUET

router = APIRouter(tags=["predictions"], responses=problems(404, 409, 413))

_FORMS = {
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


def _file_parameters() -> list[dict[str, Any]]:
    schemas = FileQuery.model_json_schema()["properties"]
    return [
        {"name": n, "in": "query", "description": schemas[n]["description"], "schema": schemas[n]}
        for n in FileQuery.names()
    ]


@router.post(
    "/predict",
    response_model=Predictions,
    responses=_TABLES,
    openapi_extra=json_body(PredictionRequest, FILE_CONTENT) | {"parameters": _file_parameters()},
)
async def predict(request: Request) -> Response:
    """Score JSON rows; or, with `?model=`, a file in any upload format.

    `Accept` chooses JSON, CSV or Parquet. A table has the input's columns, then the answers.
    """
    lanes: Lanes = request.app.state.lanes
    form = _form(dict(request.scope["headers"]).get(b"accept", b""))
    if request.scope["query_string"]:
        return await _score_file(request, _file_query(request), form)
    if form != JSON:
        return await lanes.score_body(request, await read_start(request), batch.score_rows, form)
    return await lanes.respond(request, RowsQuestion)


@router.post(
    "/models/{ref}/invocations",
    response_model=Predictions,
    openapi_extra=json_body(Invocation, {CSV: _TEXT}),
)
async def invoke(ref: Reference, request: Request) -> Response:
    """MLflow's scoring payloads. The reply is that of /predict."""
    if parse_options_header(request.headers.get("content-type"))[0].lower() == CSV.encode():
        return await _score_file(request, validated(FileQuery, {"model": ref}), JSON)
    return await request.app.state.lanes.respond(request, partial(MlflowQuestion, ref))


async def _score_file(request: Request, query: FileQuery, form: str) -> Response:
    lanes: Lanes = request.app.state.lanes
    await lanes.leases.get(query.model)  # so that a wrong name is refused before a long upload
    async with receive_upload(request, request.app.state.services.storage) as upload:
        return await lanes.score(request, batch.score_file, upload.path, query, form)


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
def _form(accept: bytes) -> str:
    """The form that the client likes best, or JSON if it names none."""
    best, most = JSON, 0.0
    for entry in accept.split(b","):
        media_type, options = parse_options_header(entry)
        try:
            liking = float(options.get(b"q", 1))
        except ValueError:
            continue
        if liking > most and (form := _FORMS.get(media_type.decode("latin-1").strip().lower())):
            best, most = form, liking
    return best
