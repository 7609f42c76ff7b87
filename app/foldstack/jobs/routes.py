"""The endpoints for training jobs, and the list of learners that a job may name."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ensemble_core.learners import registry
from ensemble_core.training import Preview
from foldstack.datasets import catalog
from foldstack.http.access import Role, require_to_promote
from foldstack.http.problems import problems
from foldstack.http.routing import Page, PagingQuery, Policy, PolicyRoute, WithServices
from foldstack.jobs import submission, watching
from foldstack.jobs.schemas import Job, JobFilter, JobRequest, Waiting
from foldstack.store.database import newest_first
from foldstack.store.records import JobRecord

router = APIRouter(tags=["jobs"], route_class=PolicyRoute)

WaitingQuery = Annotated[Waiting, Query()]
IdempotencyKey = Annotated[
    str | None,
    Header(min_length=1, max_length=255, description="A retry with this key makes no second job."),
]


def _job(job_id: str, services: WithServices) -> JobRecord:
    return watching.read_job(services.database, job_id)


FoundJob = Annotated[JobRecord, Depends(_job)]


async def accepted(request: Request, response: Response, job: JobRecord, waiting: Waiting) -> Job:
    """Build the response of an endpoint that starts a job."""
    response.headers["Location"] = f"/jobs/{job.id}"
    return await watching.wait_for(request, job, waiting.wait)


@router.post("/jobs", status_code=202, responses=problems(404, 429, 507))
@Policy(Role.TRAIN)
async def submit_job(
    body: JobRequest,
    waiting: WaitingQuery,
    request: Request,
    response: Response,
    services: WithServices,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Train a model in the background. An accepted job survives any crash."""
    require_to_promote(request.scope, body.promote, body.force)
    job = await run_in_threadpool(
        submission.submit,
        services,
        body.dataset_id,
        body.spec,
        name=body.name,
        promote=body.promote,
        force=body.force,
        idempotency_key=idempotency_key,
        submitted_by=request.scope["key"],
    )
    return await accepted(request, response, job, waiting)


@router.post("/jobs/preview", responses=problems(404, 503))
@Policy(Role.TRAIN)
async def preview_job(body: JobRequest, request: Request, services: WithServices) -> Preview:
    """Check a job, and say what it would find: the task, the time, the series and the horizon."""
    dataset = await run_in_threadpool(catalog.get, services, body.dataset_id)
    if dataset.size_bytes > catalog.SMALL_FILE_BYTES:
        return await request.app.state.offload.run(
            request, submission.preview, dataset.id, body.spec
        )
    return await run_in_threadpool(submission.preview, services, dataset.id, body.spec)


@router.get("/jobs")
@Policy(Role.READ)
def list_jobs(query: Annotated[JobFilter, Query()], services: WithServices) -> Page[Job]:
    """List the jobs, newest first."""
    conditions = [JobRecord.status == query.status] if query.status else []
    with services.database.read() as session:
        jobs, total = newest_first(session, JobRecord, query, *conditions)
    return Page(items=[Job.model_validate(job) for job in jobs], total=total)


@router.get("/jobs/{job_id}", responses=problems(404))
@Policy(Role.READ)
async def get_job(job: FoundJob, waiting: WaitingQuery, request: Request) -> Job:
    return await watching.wait_for(request, job, waiting.wait)


async def _resumed_after(last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0) -> int:
    if last_event_id == watching.END_ID:
        raise HTTPException(204)  # Only this status stops a browser from connecting again.
    return last_event_id


@router.get(
    "/jobs/{job_id}/events",
    response_class=EventSourceResponse,
    responses={204: {"description": "The client has already had the end."}, **problems(404)},
)
@Policy(Role.READ)
async def follow_job(
    job: FoundJob, request: Request, last_event_id: Annotated[int, Depends(_resumed_after)]
) -> AsyncIterator[ServerSentEvent]:
    """Stream the job's events from its start: `progress` and `member`, then `end` with the job."""
    async for event in watching.events(request, job.id, last_event_id):
        yield event


@router.post("/jobs/{job_id}/cancel", responses=problems(404, 409))
@Policy(Role.TRAIN)
def cancel_job(job_id: str, services: WithServices) -> Job:
    """Stop a queued or running job."""
    return Job.model_validate(submission.cancel(services, job_id))


@router.delete("/jobs/{job_id}", status_code=204, responses=problems(404, 409))
@Policy(Role.TRAIN)
def delete_job(job_id: str, services: WithServices) -> None:
    """Delete a job that has ended, with its events. Its model keeps working."""
    submission.delete(services, job_id)


@router.get("/learners")
@Policy(Role.READ)
def list_learners(paging: PagingQuery) -> Page[registry.LearnerInfo]:
    """List the learners, each with its tasks and a JSON schema of its parameters."""
    described = registry.describe()
    return Page(items=described[paging.offset :][: paging.limit], total=len(described))
