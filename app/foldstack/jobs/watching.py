"""Following a job from any API process, through its record."""

import time
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import sqlalchemy as sa
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import ServerSentEvent

from foldstack.jobs.schemas import Job
from foldstack.store.database import Database, find
from foldstack.store.outages import is_outage
from foldstack.store.records import JobEventRecord, JobRecord

Result = TypeVar("Result")

END_ID = 2**31 - 1  # The id of the event `end` comes after those of all other events.

CHECK_SECONDS = 1.0  # A waiting request looks this often for a closed connection or a shutdown.


def read_job(database: Database, job_id: str) -> JobRecord:
    with database.read() as session:
        return find(session, JobRecord, job_id)


async def wait_for(request: Request, job: JobRecord, seconds: float) -> Job:
    """Return the job once it has ended, or as it was last seen when the time is up."""
    database, end = request.app.state.services.database, time.monotonic() + seconds
    if seconds and not job.finished:
        with request.app.state.job_poller.subscribe(job.id) as subscription:
            while time.monotonic() < end and await _is_wanted(request):
                await subscription.wait(min(CHECK_SECONDS, end - time.monotonic()))
                if subscription.state.has_ended:
                    job = await _unless_away(read_job, database, job.id) or job
                    if job.finished:
                        return Job.model_validate(job)
        job = await _unless_away(read_job, database, job.id) or job
    return Job.model_validate(job)


async def events(request: Request, job_id: str, after: int) -> AsyncIterator[ServerSentEvent]:
    """Yield the job's events after the given one, and then its end. An outage only delays them."""
    database = request.app.state.services.database
    with request.app.state.job_poller.subscribe(job_id) as subscription:
        while await _is_wanted(request):
            await subscription.wait(CHECK_SECONDS)
            if not subscription.state.has_ended and subscription.state.last_event <= after:
                continue
            job, new = await _unless_away(_news, database, job_id, after) or (None, [])
            for event in new:
                after = event.id
                kind = "member" if event.progress["member"] else "progress"
                yield ServerSentEvent(event=kind, id=str(event.id), data=event.progress)
            if job and job.finished:
                yield ServerSentEvent(event="end", id=str(END_ID), data=Job.model_validate(job))
                return


async def _is_wanted(request: Request) -> bool:
    return not (request.app.state.draining or await request.is_disconnected())


async def _unless_away(read: Callable[..., Result], *arguments: object) -> Result | None:
    """Read on a thread, or return None if the database cannot be reached."""
    try:
        return await run_in_threadpool(read, *arguments)
    except sa.exc.SQLAlchemyError as error:
        if not is_outage(error):
            raise
        return None


def _news(database: Database, job_id: str, after: int) -> tuple[JobRecord, list[JobEventRecord]]:
    """The job is read before its events, so that none is missed when it ends."""
    return read_job(database, job_id), _events_after(database, job_id, after)


def _events_after(database: Database, job_id: str, after: int) -> list[JobEventRecord]:
    query = sa.select(JobEventRecord).filter_by(job_id=job_id).where(JobEventRecord.id > after)
    with database.read() as session:
        return list(session.scalars(query.order_by(JobEventRecord.id)))
