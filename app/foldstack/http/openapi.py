"""The parts of OpenAPI that FastAPI cannot infer: errors, keys and bodies that endpoints parse."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from foldstack.http.problems import Problem

_REFERENCE = "#/components/schemas/{model}"
_extra_schemas: list[type[BaseModel]] = [Problem]


def json_body(shape: type[BaseModel], other_content: dict[str, Any]) -> dict[str, Any]:
    """Describe a JSON body that the endpoint parses itself, for a route's `openapi_extra`."""
    _extra_schemas.append(shape)
    schema = {"$ref": _REFERENCE.format(model=shape.__name__)}
    content = {"application/json": {"schema": schema}, **other_content}
    return {"requestBody": {"required": True, "content": content}}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    shapes = [(shape, "validation") for shape in dict.fromkeys(_extra_schemas)]
    _, schemas = models_json_schema(shapes, ref_template=_REFERENCE)  # type: ignore[arg-type]
    document["components"]["schemas"] |= schemas["$defs"]
    for schema in document["components"]["schemas"].values():
        _drop_object_defaults(schema)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}, {}]  # A service on loopback may have no key.
    return document


def _drop_object_defaults(schema: dict[str, Any]) -> None:
    """Client generators leave out any schema in which a field's default is an object."""
    for field in schema.get("properties", {}).values():
        if isinstance(field.get("default"), dict):
            del field["default"]
