"""The protocol's messages. Clients put settings of their own among `parameters`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from foldstack.http.routing import Strict

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64",
    "FP16", "FP32", "FP64", "BYTES",
]  # fmt: skip


class Parameters(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    threshold: float | None = Field(None, ge=0, le=1, description="On a request, as in /predict.")
    binary_data_output: bool = Field(False, description="On a request, asks for binary outputs.")
    binary_data_size: int | None = Field(None, ge=0, description="On an input, counts its bytes.")
    content_type: str | None = Field(None, description="On an input, names MLServer's codec.")
    binary_data: bool | None = Field(None, description="On an output, asks for binary data.")


class RequestInput(Strict):
    name: str
    shape: list[Annotated[int, Field(ge=1, lt=2**31)]] = Field(max_length=2)
    datatype: Datatype
    parameters: Parameters | None = None
    data: list[Any] | None = None


class RequestOutput(Strict):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(Strict):
    """Send one input for each column, or one matrix with the columns in the model's order."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "inputs": [
                        {"name": "tenure", "shape": [1, 1], "datatype": "FP64", "data": [3]},
                        {"name": "plan", "shape": [1, 1], "datatype": "BYTES", "data": ["basic"]},
                    ]
                }
            ]
        }
    )

    id: str | None = None
    model_name: str | None = Field(None, description="KServe's client sends it. The path decides.")
    parameters: Parameters | None = None
    inputs: list[RequestInput] = Field(min_length=1)
    outputs: list[RequestOutput] | None = Field(None, max_length=2)


class TensorMetadata(BaseModel):
    name: str = Field(examples=["predict"])
    datatype: Datatype
    shape: list[int] = Field(examples=[[1, 1]])


class ResponseOutput(TensorMetadata):
    parameters: dict[str, str | int] | None = None
    data: list[Any] | None = Field(None, description="A binary output leaves this out.")


class InferenceResponse(BaseModel):
    model_name: str = Field(examples=["churn"])
    model_version: str = Field(examples=["1"])
    id: str | None = None
    parameters: dict[str, str] = Field(description="Holds `classes` and `warnings` as JSON text.")
    outputs: list[ResponseOutput]


class ServerMetadata(BaseModel):
    name: str = "foldstack"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class ModelMetadata(BaseModel):
    name: str = Field(examples=["churn"])
    versions: list[str] = Field(examples=[["1", "2"]])
    platform: str = "foldstack"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ServerLive(BaseModel):
    live: bool = True


class ServerReady(ServerLive):
    ready: bool = True


class ModelReady(BaseModel):
    name: str = Field(examples=["churn"])
    ready: bool = True
