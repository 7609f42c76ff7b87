"""Following a job from any API process, through its record."""

import asyncio
import math
import time
from collections.abc import AsyncIterator

import sqlalchemy as sa
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import ServerSentEvent

from foldstack.jobs.schemas import Job
from foldstack.store.database import Database, find
from foldstack.store.records import UNFINISHED, JobEventRecord, JobRecord

END_ID = 2**31 - 1  # The id of the event `end` comes after those of all other events.

_STATUS = sa.select(JobRecord.status).where(JobRecord.id == sa.bindparam("id"))


def read_job(database: Database, job_id: str) -> JobRecord:
    with database.read() as session:
        return find(session, JobRecord, job_id)


async def wait_for(request: Request, job: JobRecord, seconds: float) -> Job:
    """Return the job once it has ended, or as it stands when the time is up."""
    database = request.app.state.services.database
    if seconds and not job.finished:
        async for _ in _ticks(request, seconds):
            if await run_in_threadpool(_has_ended, database, job.id):
                break
        job = await run_in_threadpool(read_job, database, job.id)
    return Job.model_validate(job)


async def events(request: Request, job_id: str, after: int) -> AsyncIterator[ServerSentEvent]:
    """Yield the job's events after the given one, and then its end."""
    database = request.app.state.services.database
    async for _ in _ticks(request, math.inf):
        # The job is read before its events, so that none is missed when it ends.
        job = await run_in_threadpool(read_job, database, job_id)
        for event in await run_in_threadpool(_events_after, database, job_id, after):
            after = event.id
            kind = "member" if event.progress["member"] else "progress"
            yield ServerSentEvent(event=kind, id=str(event.id), data=event.progress)
        if job.finished:
            yield ServerSentEvent(event="end", id=str(END_ID), data=Job.model_validate(job))
            return


def _has_ended(database: Database, job_id: str) -> bool:
    """Skip the ORM, since this query runs often while training needs the cores."""
    with database.engine.connect() as connection:
        return connection.scalar(_STATUS, {"id": job_id}) not in UNFINISHED


def _events_after(database: Database, job_id: str, after: int) -> list[JobEventRecord]:
    query = sa.select(JobEventRecord).filter_by(job_id=job_id).where(JobEventRecord.id > after)
    with database.read() as session:
        return list(session.scalars(query.order_by(JobEventRecord.id)))


async def _ticks(request: Request, seconds: float) -> AsyncIterator[None]:
    """Yield often at first, so that a short job is seen to end at once, and then less often."""
    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds:
        if request.app.state.draining or await request.is_disconnected():
            return
        pause = min(max(waited / 20, 0.005), 0.2)
        await asyncio.sleep(min(pause, seconds - waited))
        yield
