"""The RFC 9457 response that each error becomes."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import pydantic_core
from fastapi import Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from ensemble_core.errors import Fix, FoldstackError, InputError
from ensemble_core.refusals import describe_errors
from foldstack.errors import BadRequest, ServiceError, explain_or_log

PROBLEM_JSON = "application/problem+json"


class Problem(BaseModel):
    """What went wrong, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="One sentence gives the cause and, where there is one, the fix.",
        examples=["There is no model 'churn'."],
    )
    fixes: list[Fix] = Field(
        [],
        description="Alternative sets of fields, any of which may be added to the request.",
        examples=[[{"dayfirst": True}, {"dayfirst": False}]],
    )


def problem_response(error: BaseException, scope: Scope) -> Response:
    """Return the response for any error, and log the error if it is unexpected."""
    path = scope.get("path", "")
    match error:
        case HTTPException(__cause__=FoldstackError() | ClientDisconnect() as cause):
            return problem_response(cause, scope)  # FastAPI wraps errors from reading a body.
        case HTTPException(status_code=204):
            return Response(status_code=204)
        case HTTPException():
            detail = error.detail
            if error.status_code in (404, 405):
                detail = f"There is no {scope['method']} {path}; /docs lists every endpoint."
            return _response(path, error.status_code, detail, error.headers)
        case RequestValidationError():
            error = InputError(describe_errors(error.errors()))
        case ClientDisconnect():
            error = BadRequest("The connection closed before the whole request had arrived.")
    known = explain_or_log(error)
    if isinstance(known, ServiceError):
        return _response(path, known.status, str(known), known.headers)
    if isinstance(known, InputError):
        return _response(path, 422, str(known), fixes=known.fixes)
    return _response(path, 500, str(known))


def _response(
    path: str,
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    fixes: Sequence[Fix] = (),
) -> Response:
    printable = detail.encode(errors="backslashreplace").decode()  # It may hold a lone surrogate.
    problem = dict(Problem(title=HTTPStatus(status).phrase, status=status, detail=printable))
    problem["fixes"] = list(fixes)
    if path.startswith("/v2"):
        problem["error"] = printable  # Open Inference Protocol clients read this field.
    return Response(pydantic_core.to_json(problem), status, headers, PROBLEM_JSON)


def problems(*statuses: int | str) -> dict[int | str, dict[str, Any]]:
    """Describe a route's own error statuses, for its `responses` argument."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {
            "description": HTTPStatus(status).phrase if isinstance(status, int) else "An error",
            "content": content,
        }
        for status in statuses
    }
