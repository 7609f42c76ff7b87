"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from foldstack.errors import problems
from foldstack.services import WithServices
from foldstack.store.storage import no_such_place

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    workers: int = Field(description="Training workers alive. With none, jobs wait in the queue.")


@router.get("/health")
async def health() -> Health:
    """Answers as long as this process can serve. It touches nothing else."""
    return Health()


@router.get("/ready", responses=problems(503))
def ready(services: WithServices) -> Readiness:
    """Answers 200 only if the database and the file store do."""
    try:
        services.storage.check()
    except FileNotFoundError as error:
        raise no_such_place() from error
    return Readiness(workers=len(services.live_workers()))
