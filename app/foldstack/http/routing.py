"""What all routes share: their access and body limit, JSON bodies, paging and the services."""

import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, HTTPException, Query, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import ParamTypes
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import Receive, Scope, Send

from ensemble_core.errors import InputError
from ensemble_core.refusals import unknown_field
from foldstack.http.access import Role, require
from foldstack.http.bodies import BodyLimit, json_limit, parse_json
from foldstack.services import Services

Item = TypeVar("Item")
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


@dataclass(frozen=True)
class Policy:
    """A decorator that declares the least role an endpoint needs, its body limit and log level."""

    role: Role
    body_limit: Callable[[Scope], BodyLimit] = json_limit
    log_level: int = logging.INFO

    def __call__(self, endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["policy"] = self
        return endpoint


class PolicyRoute(APIRoute):
    """The class of every route. It enforces the endpoint's `Policy` before the body is read."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if "policy" not in vars(endpoint):
            raise TypeError(f"The endpoint of {path} needs a @Policy below its route decorator.")
        self.policy: Policy = vars(endpoint)["policy"]
        super().__init__(path, endpoint, **options)

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["log_level"] = self.policy.log_level
        require(scope, self.policy.role)
        if scope["query_string"]:
            self.check_query(scope["query_string"])
        await super().handle(scope, self.policy.body_limit(scope).enforce(scope, receive), send)

    def check_query(self, query: bytes) -> None:
        """Refuse an unknown option, which FastAPI would ignore."""
        for name in QueryParams(query):
            if name not in self._query_options:
                raise InputError(unknown_field(name[:100]))

    @cached_property
    def _query_options(self) -> set[str]:
        """Find the names of the parameters that are not in the path, a header or a cookie."""
        places = (ParamTypes.path, ParamTypes.header, ParamTypes.cookie)
        fields = get_flat_params(self.dependant)
        return {f.alias for f in fields if getattr(f.field_info, "in_", None) not in places}

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        # A body is read as JSON under any content type, so that `curl -d` works.
        async def handle_as_json(request: Request) -> Response:
            MutableHeaders(scope=request.scope)["content-type"] = "application/json"
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_as_json if self.body_field else handle


class StarletteRoute(PolicyRoute):
    """A route whose endpoint takes a Request and returns a Response, as in plain Starlette.

    It appears in OpenAPI, but skips FastAPI's parameters and dependencies, which cost about as
    much as a one-row prediction. Add it to the app's own routes, as `include_router` undoes this.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        super().__init__(path, endpoint, **options)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            response = await endpoint(Request(scope, receive, send))
            await response(scope, receive, send)

        self.app = app

    def check_query(self, query: bytes) -> None:
        """The endpoint validates its own query."""


class _JsonRequest(Request):
    async def json(self) -> Any:
        return parse_json(await self.body())


async def not_found(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer a path that no route matches. A client without a key gets a 401 instead."""
    require(scope, Role.PREDICT)
    raise HTTPException(404)


class Strict(BaseModel):
    """A body or a query in which an unknown field is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Paging(Strict):
    limit: int = Field(100, ge=0, le=100_000)
    offset: int = Field(0, ge=0, lt=2**31)


PagingQuery = Annotated[Paging, Query()]


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    total: int = Field(description="The number of items on all pages together.")


async def _services(request: Request) -> Services:
    return request.app.state.services


WithServices = Annotated[Services, Depends(_services)]
