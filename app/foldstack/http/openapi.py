"""What FastAPI cannot see for itself: errors, keys, and bodies that a handler reads by hand."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from foldstack.errors import Problem

_REFERENCE = "#/components/schemas/{model}"
_unseen: list[type[BaseModel]] = [Problem]


def json_body(shape: type[BaseModel], other_content: dict[str, Any]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    _unseen.append(shape)
    schema = {"$ref": _REFERENCE.format(model=shape.__name__)}
    content = {"application/json": {"schema": schema}, **other_content}
    return {"requestBody": {"required": True, "content": content}}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    shapes = [(shape, "validation") for shape in dict.fromkeys(_unseen)]
    _, schemas = models_json_schema(shapes, ref_template=_REFERENCE)  # type: ignore[arg-type]
    document["components"]["schemas"] |= schemas["$defs"]
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}, {}]  # a service on loopback may have none
    return document
