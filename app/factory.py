"""The HTTP application, put together from its features."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI

from app import health, learners
from app.datasets import routes as datasets
from app.errors import Problem, handle_errors, problems
from app.jobs import routes as jobs
from app.models import routes as models
from app.models.leases import Leases
from app.predictions import routes as predictions
from app.services import Services
from ensemble_core import predictors


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return document


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    predictors.warm()
    app.state.leases.keep_renewing()
    yield


def create_app(services: Services) -> FastAPI:
    app = Api(
        title="Foldstack",
        summary="Bagged, blended and stacked ensembles on tabular data.",
        version=version("foldstack"),
        responses=problems(422, "default"),
        generate_unique_id_function=lambda route: route.name,
        redoc_url=None,
        lifespan=_lifespan,
    )
    app.state.services = services
    app.state.leases = Leases(services)
    app.state.draining = False  # once true, held replies and event streams end
    handle_errors(app)
    for feature in (predictions, datasets, jobs, models, learners, health):
        app.include_router(feature.router)
    return app
