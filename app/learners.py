"""The learners that a job may name."""

from fastapi import APIRouter

from app.routing import Page, PagingQuery
from ensemble_core import learners

router = APIRouter(tags=["jobs"])


@router.get("/learners")
def list_learners(paging: PagingQuery) -> Page[learners.LearnerInfo]:
    """Each learner, with the tasks that it suits and its parameters as a JSON schema."""
    described = learners.describe()
    return Page(items=described[paging.offset :][: paging.limit], total=len(described))
