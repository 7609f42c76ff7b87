"""Previewing, submitting, cancelling and deleting jobs."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict

import sqlalchemy as sa
from sqlalchemy.orm import Session

from ensemble_core import training
from ensemble_core.errors import InputError, Notice
from ensemble_core.spec import Spec
from foldstack.datasets import catalog
from foldstack.errors import Conflict, QueueFull
from foldstack.jobs.costs import cost_warnings
from foldstack.services import Services
from foldstack.store.database import count, find
from foldstack.store.records import (
    DatasetRecord,
    JobEventRecord,
    JobRecord,
    KeyIdentity,
    ModelRecord,
    new_id,
)


def submit(
    services: Services,
    dataset_id: str,
    spec: Spec,
    *,
    name: str | None = None,
    promote: bool = False,
    force: bool = False,
    idempotency_key: str | None = None,
    fingerprint: str | None = None,
    submitted_by: KeyIdentity | None = None,
    warnings: Sequence[Notice] = (),
) -> JobRecord:
    """Check the request, then record and queue it in one transaction. This blocks.

    An endpoint that derives these arguments gives the `fingerprint` of its own request.
    """
    fingerprint = fingerprint or fingerprint_of(
        dataset_id, name, promote, force, spec.model_dump_json()
    )
    if earlier := earlier_job(services, idempotency_key, fingerprint):
        return earlier
    with catalog.open_table(services, dataset_id) as table:
        cost = training.check(table, spec)
    warnings = [*warnings, *cost_warnings(cost, spec, services.settings)]

    with services.database.write() as session:
        if earlier := _job_with_key(session, idempotency_key, fingerprint):
            return earlier
        find(session, DatasetRecord, dataset_id)  # It may have been deleted during the check.
        limit = services.settings.max_queued_jobs
        if count(session, JobRecord, JobRecord.status == "queued") >= limit:
            raise QueueFull(f"The queue is at its limit of {limit} jobs; retry later.")
        job_id = new_id()
        job = JobRecord(
            id=job_id,
            dataset_id=dataset_id,
            name=name or f"model-{job_id[:12]}",
            promote=promote,
            force=force,
            target=spec.target,
            method=spec.method,
            seconds_allowed=spec.seconds_allowed,
            spec=spec.model_dump(mode="json"),
            idempotency_key=idempotency_key,
            fingerprint=fingerprint,
            submitted_by=submitted_by,
            warnings=[asdict(notice) for notice in warnings],
        )
        session.add(job)
        services.queue.enqueue(session, job_id)
    services.queue.wake_workers()
    return job


def preview(services: Services, dataset_id: str, spec: Spec) -> training.Preview:
    with catalog.open_table(services, dataset_id) as table:
        return training.preview(table, spec)


def cancel(services: Services, job_id: str) -> JobRecord:
    """Mark the job as cancelled. A worker stops any job whose record says that it has ended."""
    with services.database.write() as session:
        job = find(session, JobRecord, job_id)
        if not job.finished:
            job.finish("cancelled")
        elif job.status != "cancelled":
            raise Conflict(f"Job '{job_id}' has already {job.status}, so it cannot be cancelled.")
    return job


def delete(services: Services, job_id: str) -> None:
    with services.database.write() as session:
        job = find(session, JobRecord, job_id)
        if not job.finished:
            raise Conflict(f"Job '{job_id}' is {job.status}; wait for it to end, or cancel it.")
        session.execute(sa.delete(JobEventRecord).filter_by(job_id=job_id))
        session.execute(sa.update(ModelRecord).filter_by(job_id=job_id).values(job_id=None))
        session.delete(job)


def fingerprint_of(*request: object) -> str:
    return hashlib.sha256(repr(request).encode()).hexdigest()


def earlier_job(services: Services, key: str | None, fingerprint: str) -> JobRecord | None:
    """Find the job that a retry repeats. Ask this first, as a retry may outlive what it names."""
    with services.database.read() as session:
        return _job_with_key(session, key, fingerprint)


def _job_with_key(session: Session, key: str | None, fingerprint: str) -> JobRecord | None:
    if key is None:
        return None
    job = session.scalar(sa.select(JobRecord).where(JobRecord.idempotency_key == key))
    if job and job.fingerprint != fingerprint:
        raise InputError(
            f"The Idempotency-Key was used for a different request (job '{job.id}'); use a new key."
        )
    return job
