"""What a client asks before it predicts: the schema of a model's rows, and MLflow's probes."""

import logging
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from ensemble_core.report import InputColumn
from foldstack.http.access import Role
from foldstack.http.problems import problems
from foldstack.http.routing import Policy, PolicyRoute
from foldstack.models.schemas import Reference

router = APIRouter(tags=["predictions"], route_class=PolicyRoute)

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


@router.get("/models/{ref}/schema", responses=problems(404, 409))
@Policy(Role.PREDICT)
async def row_schema(ref: Reference, request: Request) -> dict[str, Any]:
    """Return a JSON Schema of one row that the model can predict for."""
    loaded = await request.app.state.leases.get(ref)
    columns = loaded.model.report.features
    # Examples come from the training data, which a key that only predicts may not read.
    with_examples = request.scope["role"] >= Role.READ
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"A row for {loaded.name}@{loaded.version}",
        "type": "object",
        "properties": {column.name: _describe(column, with_examples) for column in columns},
        "required": [column.name for column in columns],
    }


def _describe(column: InputColumn, with_examples: bool) -> dict[str, Any]:
    """A category has no `enum`, since a model also predicts for values that it has not seen."""
    examples = column.values or ([] if column.example is None else [column.example])
    if column.type in ("number", "boolean"):
        types = [column.type]
    else:
        types = sorted({_JSON_TYPES[type(each)] for each in examples} | {"string"})
    described: dict[str, Any] = {"type": [*types, "null"], "description": column.type}
    return described | {"examples": examples} if with_examples and examples else described


@router.get("/models/{ref}/ping", response_class=PlainTextResponse, responses=problems(404, 409))
@Policy(Role.PREDICT, log_level=logging.DEBUG)
async def ping_model(ref: Reference, request: Request) -> str:
    """Return 200 once the model can predict, as MLflow's scoring server does."""
    await request.app.state.leases.get(ref)
    return "\n"


@router.get("/models/{ref}/version", response_class=PlainTextResponse, responses=problems(404, 409))
@Policy(Role.PREDICT)
async def server_version(ref: Reference, request: Request) -> str:
    """Return Foldstack's version, where MLflow's scoring server gives its own."""
    await request.app.state.leases.get(ref)
    return str(request.app.version)


@router.get("/ping", response_class=PlainTextResponse)
@Policy(Role.PUBLIC, log_level=logging.DEBUG)
async def ping() -> str:
    """Return 200 while this process can serve requests, as /health does."""
    return "\n"
