"""What all routes share: how bodies are read, and how lists are paged."""

import codecs
from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Generic, TypeVar

import pydantic_core
from fastapi import Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import MutableHeaders

from ensemble_core.errors import InputError

Item = TypeVar("Item")


class _JsonRequest(Request):
    async def json(self) -> Any:
        # Unlike the json module, this refuses deep nesting and halves of surrogate pairs.
        body = await self.body()
        try:
            return pydantic_core.from_json(body.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            raise InputError(f"The body is not valid JSON: {error}.") from error


class JsonRoute(APIRoute):
    """Reads a declared body as JSON under any content type, so that `curl -d` works."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_as_json if self.body_field else handle


class Strict(BaseModel):
    """A body or a query in which an unknown field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Paging(Strict):
    limit: int = Field(100, ge=0, le=100_000)
    offset: int = Field(0, ge=0, lt=2**31)


PagingQuery = Annotated[Paging, Query()]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="How many there are on all pages together.")
