"""pydantic's list of errors as one sentence that names the field."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

_PLACES = ("body", "query", "path", "header")


def sentence(errors: Sequence[Mapping[str, Any]]) -> str:
    # A misspelt field is also a missing one, and the misspelling is the cause. Of the errors
    # from a union's branches, the deepest is from the branch that was meant.
    error = max(errors, key=lambda e: (e["type"] == "extra_forbidden", len(_path(e["loc"]))))
    field = _field(error["loc"])
    match error["type"]:
        case "json_invalid":
            return f"The body is not valid JSON: {error['ctx']['error']}."
        case "extra_forbidden":
            return f"'{field}' is not a known field; check its spelling or leave it out."
        case "missing":
            return f"'{field}' is required." if field else "The request needs a JSON body."
        case "value_error":
            reason = str(error["ctx"]["error"]).rstrip(".")
            return f"'{field}' is not valid: {reason}." if field else f"Invalid request: {reason}."
    if not field:
        return "The body must be a JSON object."
    reason = error["msg"][0].lower() + error["msg"][1:]
    return f"'{field}' cannot be {reprlib.repr(error['input'])}: {reason}."


def _path(location: Sequence[int | str]) -> list[int | str]:
    """Without where the field was sent, or pydantic's labels for the branches of a union."""
    steps = list(location[1:] if location and location[0] in _PLACES else location)
    return [step for step in steps if isinstance(step, int) or not _is_branch(step)]


def _is_branch(step: str) -> bool:
    return step in ("bool", "int", "float", "str") or step.startswith(
        ("constrained-", "function-", "literal[", "tagged-union[", "list[", "tuple[", "dict[")
    )


def _field(location: Sequence[int | str]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in _path(location))
    return "".join(steps).removeprefix(".")
