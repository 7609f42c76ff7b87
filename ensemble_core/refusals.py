"""Describing what pydantic refused, in one sentence."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from ensemble_core.errors import InputError

_PLACES = ("body", "query", "path", "header")


class Checked(BaseModel):
    """Settings that raise InputError when they are built with a bad value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, /, **given: Any) -> None:
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise InputError(describe_errors(error.errors())) from None

    # Without this mark pydantic calls it for nested values too, and loses the field at fault.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]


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
