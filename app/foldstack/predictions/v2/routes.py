"""The protocol's endpoints. Its health checks are in `foldstack.operations`."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldstack.http.access import Role
from foldstack.http.openapi import json_body
from foldstack.http.problems import problems
from foldstack.http.routing import Policy, PolicyRoute
from foldstack.models import registry
from foldstack.models.schemas import Reference
from foldstack.predictions.v2 import tensors
from foldstack.predictions.v2.inference import JSON_LENGTH, V2Request
from foldstack.predictions.v2.schemas import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
    TensorMetadata,
)

router = APIRouter(prefix="/v2", tags=["open inference protocol"], route_class=PolicyRoute)

Version = Annotated[str, Path(examples=["1"])]
JsonLength = Annotated[
    int | None, Header(alias=JSON_LENGTH, ge=0, description="The offset of the binary tensors.")
]

_OF_A_MODEL = problems(404, 409)
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_INFERENCE: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {200: {"content": _BINARY}} | problems(404, 409, 413),
    "openapi_extra": json_body(InferenceRequest, _BINARY),
}


@router.get("")
@Policy(Role.PREDICT)
async def server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(version=request.app.version)


@router.get("/models/{ref}", responses=_OF_A_MODEL)
@Policy(Role.PREDICT)
async def model_metadata(ref: Reference, request: Request) -> ModelMetadata:
    loaded = await request.app.state.leases.get(ref)
    versions = await run_in_threadpool(registry.versions, request.app.state.services, loaded.name)
    return ModelMetadata(
        name=loaded.name,
        versions=[str(version) for version in versions],
        inputs=tensors.inputs_of(loaded.model),
        outputs=[
            TensorMetadata(name=name, datatype=datatype, shape=[-1, width])
            for name, (datatype, width) in tensors.outputs_of(loaded.model).items()
        ],
    )


@router.get("/models/{ref}/ready", responses=_OF_A_MODEL)
@Policy(Role.PREDICT)
async def model_ready(ref: Reference, request: Request) -> ModelReady:
    """Load the model, so that the next request need not."""
    loaded = await request.app.state.leases.get(ref)
    return ModelReady(name=loaded.name)


@router.post("/models/{ref}/infer", **_INFERENCE)
@Policy(Role.PREDICT)
async def infer(ref: Reference, request: Request, json_length: JsonLength = None) -> Response:
    """The outputs are `predict` and, for classes, `predict_proba`."""
    return await request.app.state.dispatcher.respond(request, partial(V2Request, ref, json_length))


@router.get("/models/{name}/versions/{version}", responses=_OF_A_MODEL)
@Policy(Role.PREDICT)
async def version_metadata(name: str, version: Version, request: Request) -> ModelMetadata:
    return await model_metadata(f"{name}@{version}", request)


@router.get("/models/{name}/versions/{version}/ready", responses=_OF_A_MODEL)
@Policy(Role.PREDICT)
async def version_ready(name: str, version: Version, request: Request) -> ModelReady:
    return await model_ready(f"{name}@{version}", request)


@router.post("/models/{name}/versions/{version}/infer", **_INFERENCE)
@Policy(Role.PREDICT)
async def infer_with_version(
    name: str, version: Version, request: Request, json_length: JsonLength = None
) -> Response:
    return await infer(f"{name}@{version}", request, json_length)
