"""Validating input with pydantic, and describing a failure in one sentence."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ensemble_core.errors import InputError

Validated = TypeVar("Validated", bound=BaseModel)

_PLACES = ("body", "query", "path", "header")


def validated(schema: type[Validated], value: object) -> Validated:
    try:
        return schema.model_validate(value)
    except ValidationError as error:
        raise InputError(describe_errors(error.errors())) from None


def unknown_field(field: str) -> str:
    return f"'{field}' is not a known field; check its spelling or leave it out."


def describe_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    error = max(errors, key=_relevance)
    field = _field(error["loc"])
    match error["type"]:
        case "extra_forbidden":
            return unknown_field(field)
        case "missing":
            return f"'{field}' is required." if field else "The request needs a JSON body."
        case "union_tag_invalid":
            tag, choices = reprlib.repr(error["ctx"]["tag"]), error["ctx"]["expected_tags"]
            return f"'{field}' cannot be {tag}: it should be one of {choices}."
        case "value_error":
            reason = str(error["ctx"]["error"]).rstrip(".")
            return f"'{field}' is not valid: {reason}." if field else f"Invalid request: {reason}."
    if not field:
        return "The body must be a JSON object."
    branches = dict.fromkeys(_reason(other) for other in errors if _field(other["loc"]) == field)
    return f"'{field}' cannot be {reprlib.repr(error['input'])}: {', or '.join(branches)}."


def _relevance(error: Mapping[str, Any]) -> tuple[bool, int, bool]:
    # A misspelt field is also a missing one, and the misspelling is the cause. Of the errors
    # from a union's branches, the deepest is from the branch that was meant.
    kind = error["type"]
    return kind == "extra_forbidden", len(_path(error["loc"])), kind == "union_tag_invalid"


def _reason(error: Mapping[str, Any]) -> str:
    """Reword pydantic's message in the terms of JSON."""
    message: str = error["msg"]
    for python, json in (
        ("Input", "it"),
        ("Tuple", "it"),
        ("tuple", "list"),
        ("dictionary", "object"),
    ):
        message = message.replace(python, json)
    return message[0].lower() + message[1:]


def _path(location: Sequence[int | str]) -> list[int | str]:
    """Drop the part of the request that held the field, and the labels of a union's branches."""
    steps = list(location[1:] if location and location[0] in _PLACES else location)
    return [step for step in steps if isinstance(step, int) or not _is_branch(step)]


def _is_branch(step: str) -> bool:
    return step in ("bool", "int", "float", "str") or step.startswith(
        ("constrained-", "function-", "literal[", "tagged-union[", "list[", "tuple[", "dict[")
    )


def _field(location: Sequence[int | str]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in _path(location))
    return "".join(steps).removeprefix(".")
