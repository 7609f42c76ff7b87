from fastapi import APIRouter

from app.errors import problems
from app.models import registry
from app.models.schemas import Model
from app.routing import JsonRoute
from app.services import WithServices

router = APIRouter(prefix="/models", tags=["models"], route_class=JsonRoute)


@router.get("/{ref}", responses=problems(404))
def get_model(ref: str, services: WithServices) -> Model:
    with services.database.read() as session:
        record = registry.resolve(session, ref)
        report = record.report
        return Model(**vars(record), **report, live=registry.is_live(session, record))
