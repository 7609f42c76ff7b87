"""The FastAPI application, built from the routers of its features."""

import gc
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import anyio.to_thread
from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import iter_route_contexts
from starlette.types import ASGIApp

from ensemble_core.model import predictors
from foldstack import metrics, operations
from foldstack.datasets import routes as datasets
from foldstack.http import openapi
from foldstack.http.keyring import Keyring
from foldstack.http.middleware import with_middleware
from foldstack.http.problems import problems
from foldstack.http.routing import PolicyRoute, not_found
from foldstack.jobs import routes as jobs
from foldstack.jobs.poller import JobPoller
from foldstack.keys import routes as keys
from foldstack.models import routes as models
from foldstack.models.cache import allow_open_files
from foldstack.models.leases import Leases
from foldstack.monitor import routes as monitor
from foldstack.monitor.service import Monitor
from foldstack.offload.pool import OffloadPool
from foldstack.predictions import discovery
from foldstack.predictions import routes as predictions
from foldstack.predictions.dispatch import Dispatcher
from foldstack.predictions.v2 import routes as v2
from foldstack.services import Services
from foldstack.web import routes as web

# In an outage each request waits for a deadline on a thread, and predictions must still find one.
REQUEST_THREADS = 1000


class Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return self.openapi_schema or openapi.complete(super().openapi())

    def build_middleware_stack(self) -> ASGIApp:
        # Our middleware answers every error, so FastAPI's layers for exceptions are left out.
        routes = AsyncExitStackMiddleware(self.router)
        return with_middleware(routes, self.state.services.settings, self.state.keyring)


def _warm() -> None:
    """Compile while the first requests are served. A model that opens sooner compiles its own."""
    predictors.warm()
    gc.freeze()


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    metrics.share_between_processes()
    allow_open_files()
    anyio.to_thread.current_default_thread_limiter().total_tokens = REQUEST_THREADS
    threading.Thread(target=_warm, daemon=True).start()
    app.state.leases.keep_renewing()
    app.state.keyring.keep_refreshing()
    app.state.offload.start()
    app.state.monitor.start()
    gc.freeze()  # Otherwise each full collection would stall requests while it visits every import.
    yield
    app.state.offload.stop()
    app.state.monitor.stop()


def create_app(services: Services) -> FastAPI:
    # FastAPI would otherwise search for OpenTelemetry's providers anew in every request.
    has_otel = any(name.startswith(("OTEL_", "FASTAPI_OTEL_")) for name in os.environ)
    app = Api(
        title="Foldstack",
        summary="Bagged, blended and stacked ensembles on tabular data.",
        version=version("foldstack"),
        responses=problems(422, "default"),
        generate_unique_id_function=lambda route: route.name,
        openapi_url=None,  # The web routes serve the document and Swagger UI, behind the key.
        lifespan=_lifespan,
        telemetry={"tracing": has_otel, "metrics": has_otel, "logs": has_otel},
    )
    app.state.services = services
    app.state.keyring = Keyring(services.database)
    app.state.leases = Leases(services)
    app.state.offload = OffloadPool(services, __name__, app.state.leases.resolve)
    app.state.monitor = Monitor(services)
    app.state.dispatcher = Dispatcher(
        services, app.state.leases, app.state.offload, app.state.monitor.recorder
    )
    app.state.job_poller = JobPoller(services.database)
    app.state.draining = False  # Setting this ends waiting requests and event streams.
    # The prediction routes are tried first, and without the cost of an included router.
    app.router.routes.extend(predictions.router.routes)
    for feature in (v2, discovery, datasets, jobs, models, monitor, keys, operations, web):
        app.include_router(feature.router)
    for route in iter_route_contexts(app.routes):
        if not isinstance(route.original_route, PolicyRoute):
            raise TypeError(f"The router of {route.path} needs route_class=PolicyRoute.")
    app.router.default = not_found
    app.mount("/static", web.Assets())
    return app
