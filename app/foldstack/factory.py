"""The HTTP application, put together from its features."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from ensemble_core.model import predictors
from foldstack import health, metrics
from foldstack.datasets import routes as datasets
from foldstack.errors import handle_errors, problems
from foldstack.http import openapi
from foldstack.http.middleware import surround
from foldstack.jobs import learners
from foldstack.jobs import routes as jobs
from foldstack.models import routes as models
from foldstack.models.cache import allow_open_files
from foldstack.predictions import routes as predictions
from foldstack.predictions.dispatch import Lanes
from foldstack.predictions.v2 import routes as v2
from foldstack.services import Services
from foldstack.web import routes as web


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or openapi.complete(super().openapi())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self
        await self._surrounded(scope, receive, send)

    @cached_property
    def _surrounded(self) -> ASGIApp:
        # Outside all of FastAPI's own layers, which one-row predictions never enter.
        return surround(super().__call__, self.state.services.settings)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    metrics.share_between_processes()
    allow_open_files()
    predictors.warm()
    app.state.lanes.leases.keep_renewing()
    app.state.lanes.scorers.start()
    gc.freeze()  # or each full collection would stall requests to walk all that was imported
    yield
    app.state.lanes.scorers.stop()


def create_app(services: Services) -> FastAPI:
    app = Api(
        title="Foldstack",
        summary="Bagged, blended and stacked ensembles on tabular data.",
        version=version("foldstack"),
        responses=problems(422, "default"),
        generate_unique_id_function=lambda route: route.name,
        docs_url=None,  # its scripts come from another host; app.web has the reference
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.services = services
    app.state.lanes = Lanes(services)
    app.state.draining = False  # once true, held replies and event streams end
    handle_errors(app)
    for feature in (datasets, jobs, learners, models, predictions, v2, health, metrics, web):
        app.include_router(feature.router)
    app.mount("/static", web.Assets())
    return app
