"""The one family of errors, and the RFC 9457 reply that each becomes."""

import errno
import os
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

import pydantic_core
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy import exc as database
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ensemble_core.errors import FoldstackError, InputError
from foldstack.http.validation import sentence

PROBLEM_JSON = "application/problem+json"


class Problem(BaseModel):
    """What went wrong, in the form of RFC 9457."""

    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(
        description="One sentence: the cause and, where there is one, the fix.",
        examples=["There is no model 'churn'."],
    )


class ServiceError(FoldstackError):
    status: ClassVar[int] = 500
    headers: ClassVar[Mapping[str, str]] = {}


class BadRequest(ServiceError):
    status = 400


class Unauthorized(ServiceError):
    status = 401
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class Forbidden(ServiceError):
    status = 403


class NotFound(ServiceError):
    status = 404


class Conflict(ServiceError):
    status = 409


class TooLarge(ServiceError):
    status = 413


class QueueFull(ServiceError):
    status = 429
    headers: ClassVar = {"Retry-After": "10"}


class Unavailable(ServiceError):
    status = 503
    headers: ClassVar = {"Retry-After": "2"}


class DiskFull(ServiceError):
    status = 507


def explain(error: BaseException) -> FoldstackError | None:
    """The error as a user should hear of it, or None for a fault in Foldstack itself."""
    if _is_disk_full(error):
        return DiskFull("The server's disk is full, so nothing was saved; free space and retry.")
    match error:
        case FoldstackError():
            return error
        case RequestValidationError():
            return InputError(sentence(error.errors()))
        case ClientDisconnect():
            return BadRequest("The connection closed before the whole request had arrived.")
        case database.DataError():
            return InputError("The request holds a value that cannot be stored, such as a NUL.")
        case database.OperationalError() | database.TimeoutError():
            return Unavailable("The database is not answering; try again shortly.")
    return None


def _is_disk_full(error: BaseException) -> bool:
    if isinstance(error, InputError | ServiceError | RequestValidationError):
        return False  # these quote users' text
    # By message, because no errno comes from polars, a database or the training process.
    cause = error.orig if isinstance(error, database.DBAPIError) else error
    signs = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
    return any(sign in str(cause) for sign in signs)


def problem_response(error: BaseException, path: str = "") -> Response:
    """The reply for any error. Middleware can send it too, as it is an ASGI app."""
    known = explain(error) or ServiceError("The server failed; its log has the cause.")
    if isinstance(known, ServiceError):
        return _reply(path, known.status, str(known), known.headers)
    return _reply(path, 422 if isinstance(known, InputError) else 500, str(known))


def _reply(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    printable = detail.encode(errors="backslashreplace").decode()  # JSON allows lone surrogates
    problem = dict(Problem(title=HTTPStatus(status).phrase, status=status, detail=printable))
    if path.startswith("/v2"):
        problem["error"] = printable  # where that protocol's clients look for it
    return Response(pydantic_core.to_json(problem), status, headers, PROBLEM_JSON)


async def _handle(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if not isinstance(error, HTTPException):
        return problem_response(error, path)
    if isinstance(error.__cause__, FoldstackError):  # raised while FastAPI read the body
        return problem_response(error.__cause__, path)
    detail = error.detail
    if error.status_code in (404, 405):
        detail = f"There is no {request.method} {request.url.path}; /docs lists every call."
    return _reply(path, error.status_code, detail, error.headers)


def handle_errors(app: FastAPI) -> None:
    expected = (FoldstackError, HTTPException, RequestValidationError, ClientDisconnect)
    outside = (database.DataError, database.OperationalError, database.TimeoutError)
    # Starlette treats the handler of Exception apart: it replies, then lets the error be logged.
    for kind in (*expected, *outside, Exception):
        app.add_exception_handler(kind, _handle)


def problems(*statuses: int | str) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`: the errors that it can give beyond those of every route."""
    content = {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {
            "description": HTTPStatus(status).phrase if isinstance(status, int) else "An error",
            "content": content,
        }
        for status in statuses
    }
