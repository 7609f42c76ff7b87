"""The learners that a job may name."""

from fastapi import APIRouter

from ensemble_core.learners import registry
from foldstack.http.routing import Page, PagingQuery

router = APIRouter(tags=["jobs"])


@router.get("/learners")
def list_learners(paging: PagingQuery) -> Page[registry.LearnerInfo]:
    """Each learner, with the tasks that it suits and its parameters as a JSON schema."""
    described = registry.describe()
    return Page(items=described[paging.offset :][: paging.limit], total=len(described))
