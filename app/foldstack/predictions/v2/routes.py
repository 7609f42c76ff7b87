from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldstack import health
from foldstack.errors import problems
from foldstack.http.openapi import json_body
from foldstack.models import registry
from foldstack.models.schemas import Reference
from foldstack.predictions.v2 import tensors
from foldstack.predictions.v2.inference import JSON_LENGTH, InferenceQuestion
from foldstack.predictions.v2.schemas import (
    InferenceRequest,
    InferenceResponse,
    ModelMetadata,
    ModelReady,
    ServerLive,
    ServerMetadata,
    ServerReady,
    TensorMetadata,
)
from foldstack.services import WithServices

router = APIRouter(prefix="/v2", tags=["open inference protocol"])

Version = Annotated[str, Path(examples=["1"])]
JsonLength = Annotated[
    int | None, Header(alias=JSON_LENGTH, ge=0, description="Where binary tensors begin.")
]

_OF_A_MODEL = problems(404, 409)
_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_INFERENCE: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {200: {"content": _BINARY}} | problems(404, 409, 413),
    "openapi_extra": json_body(InferenceRequest, _BINARY),
}


@router.get("")
async def server_metadata(request: Request) -> ServerMetadata:
    return ServerMetadata(version=request.app.version)


@router.get("/health/live")
async def server_live() -> ServerLive:
    return ServerLive()


@router.get("/health/ready", responses=problems(503))
def server_ready(services: WithServices) -> ServerReady:
    health.ready(services)
    return ServerReady()


@router.get("/models/{ref}", responses=_OF_A_MODEL)
async def model_metadata(ref: Reference, request: Request) -> ModelMetadata:
    served = await request.app.state.lanes.leases.get(ref)
    versions = await run_in_threadpool(registry.versions, request.app.state.services, served.name)
    return ModelMetadata(
        name=served.name,
        versions=[str(version) for version in versions],
        inputs=tensors.inputs_of(served.model),
        outputs=[
            TensorMetadata(name=name, datatype=datatype, shape=[-1, width])
            for name, (datatype, width) in tensors.outputs_of(served.model).items()
        ],
    )


@router.get("/models/{ref}/ready", responses=_OF_A_MODEL)
async def model_ready(ref: Reference, request: Request) -> ModelReady:
    """Opens the model, so the next request need not."""
    served = await request.app.state.lanes.leases.get(ref)
    return ModelReady(name=served.name)


@router.post("/models/{ref}/infer", **_INFERENCE)
async def infer(ref: Reference, request: Request, json_length: JsonLength = None) -> Response:
    """The outputs are `predict` and, for classes, `predict_proba`."""
    read = partial(InferenceQuestion, ref, json_length)
    return await request.app.state.lanes.respond(request, read)


@router.get("/models/{name}/versions/{version}", responses=_OF_A_MODEL)
async def version_metadata(name: str, version: Version, request: Request) -> ModelMetadata:
    return await model_metadata(f"{name}@{version}", request)


@router.get("/models/{name}/versions/{version}/ready", responses=_OF_A_MODEL)
async def version_ready(name: str, version: Version, request: Request) -> ModelReady:
    return await model_ready(f"{name}@{version}", request)


@router.post("/models/{name}/versions/{version}/infer", **_INFERENCE)
async def infer_with_version(
    name: str, version: Version, request: Request, json_length: JsonLength = None
) -> Response:
    return await infer(f"{name}@{version}", request, json_length)
