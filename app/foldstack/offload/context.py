"""What work in a scorer is given, and what it gives back."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ensemble_core.model import predictors
from foldstack import logs
from foldstack.errors import ServiceError, TooLarge, explain
from foldstack.models.cache import ModelCache
from foldstack.services import Services, start_services

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Written:
    """About a reply whose body is in a file."""

    name: str
    version: int
    rows: int  # that the model scored
    media_type: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Desk:
    services: Services
    models: ModelCache

    def carry_out(self, request_id: str, work: Callable[..., Any], arguments: tuple) -> Any:
        """The work's result, or the error to raise in its place."""
        logs.request_id.set(request_id)
        try:
            return work(self, *arguments)
        except MemoryError:
            return TooLarge("The server ran out of memory; send less at a time.")
        except Exception as error:
            if known := explain(error):
                return known
            log.exception("The request failed")
            return ServiceError("The server failed; its log has the cause.")


def open_desk() -> Desk:
    import_module(
        "foldstack.factory"
    )  # all the work that can be asked for, so that none waits for it
    predictors.warm()
    services = start_services()
    return Desk(services, ModelCache(services, megabytes=0))
