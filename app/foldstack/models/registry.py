"""Model names and versions: publishing, looking up, promoting and deleting."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session, undefer

from ensemble_core.errors import Notice
from foldstack.errors import Conflict, NotFound
from foldstack.jobs.names import is_name
from foldstack.models import promotion
from foldstack.models.invalidation import invalidating
from foldstack.services import Services
from foldstack.store.database import count, find
from foldstack.store.monitor_records import delete_kept_rows, delete_most_kept_rows
from foldstack.store.records import JobRecord, KeyIdentity, ModelRecord, NameRecord, new_id

# These are `ModelSummary`'s fields. Importing it would load the library into every worker.
SUMMARY_FIELDS = (
    *("method", "task", "target", "classes", "rows", "warnings"),
    *("metric", "higher_is_better", "score", "score_interval", "baseline"),
)
_COST_CODES = ("long_job", "large_job")  # These warnings say nothing about a finished model.
_REFERENCE = re.compile(r"([^@]{1,100})(?:@([1-9][0-9]{0,8}))?")


def publish(
    services: Services, job_id: str, report: dict[str, Any], model_file: Path, held_out_file: Path
) -> ModelRecord:
    """Store a job's scratch files, then add the version and end the job in one transaction.

    A job that has already ended is a Conflict, so one that runs twice publishes once.
    """
    with services.database.read() as session:
        job = find(session, JobRecord, job_id)
    if lasting := [each for each in job.warnings if each["code"] not in _COST_CODES]:
        report = report | {"warnings": [*lasting, *report["warnings"]]}
    model = new_record(report, model_file, job.submitted_by)
    model.job_id, model.dataset_id = job_id, job.dataset_id
    sources = {model.model_key: model_file, model.held_out_key: held_out_file}
    with adding(services, model, job.name, job.promote, sources) as (session, name):
        job = find(session, JobRecord, job_id)
        if job.finished:
            raise Conflict(f"Job '{job_id}' has already ended.")
        job.model_id, job.progress = model.id, 1.0
        job.finish("succeeded")
        if job.promote or name.live_version is None:
            _go_live_or_warn(session, name, model, job)
    return model


def new_record(report: dict[str, Any], model_file: Path, key: KeyIdentity | None) -> ModelRecord:
    return ModelRecord(
        id=new_id(),
        summary={field: report[field] for field in SUMMARY_FIELDS},
        report=report,
        size_bytes=model_file.stat().st_size,
        trained_by=key,
    )


@contextmanager
def adding(
    services: Services, model: ModelRecord, name: str, promote: bool, sources: Mapping[str, Path]
) -> Iterator[tuple[Session, NameRecord]]:
    """Store the files, then open the transaction that adds the model as the next version."""
    invalidation = invalidating(services.database, name) if promote else nullcontext()
    with invalidation as clear, services.files.adding(sources) as session:
        if clear:
            clear(session)
        record = session.get(NameRecord, name) or NameRecord(name=name, last_version=0)
        record.last_version += 1
        session.add(record)
        session.flush()
        model.name, model.version = name, record.last_version
        yield session, record
        session.add(model)


def _go_live_or_warn(
    session: Session, name: NameRecord, model: ModelRecord, job: JobRecord
) -> None:
    """A version that may not go live is still published, so that its training is not lost."""
    try:
        promotion.make_live(session, name, model, job.force, job.submitted_by)
    except Conflict as refusal:
        job.message = f"Its job did not make it live. {refusal}"
        notice = asdict(Notice("not_promoted", job.message))
        warned = {"warnings": [notice, *model.report["warnings"]]}
        model.summary, model.report = model.summary | warned, model.report | warned


def resolve(session: Session, reference: str, with_report: bool = False) -> ModelRecord:
    """Find the model that an id, `name@version` or a bare name means."""
    options = [undefer(ModelRecord.report)] if with_report else []
    if (parts := _REFERENCE.fullmatch(reference)) and is_name(parts[1]):
        name, version = parts.groups()
        if version is None and (model := session.get(ModelRecord, name, options=options)):
            return model
        wanted = ModelRecord.version == (int(version) if version else NameRecord.live_version)
        query = sa.select(ModelRecord).join(NameRecord).where(ModelRecord.name == name, wanted)
        if model := session.scalar(query.options(*options)):
            return model
    raise NotFound(f"There is no model '{reference[:120]}'; GET /models lists them.")


def get(services: Services, reference: str) -> ModelRecord:
    """Return the model's record, without its report."""
    with services.database.read() as session:
        return resolve(session, reference)


def versions(services: Services, name: str) -> list[int]:
    query = sa.select(ModelRecord.version).where(ModelRecord.name == name)
    with services.database.read() as session:
        return sorted(session.scalars(query))


def is_live(session: Session, model: ModelRecord) -> bool:
    return session.get_one(NameRecord, model.name).live_version == model.version


def promote(
    services: Services, model_id: str, name: str, force: bool, key: KeyIdentity | None
) -> None:
    with invalidating(services.database, name) as clear, services.database.write() as session:
        clear(session)
        model = find(session, ModelRecord, model_id)
        promotion.make_live(session, session.get_one(NameRecord, name), model, force, key)


def delete(services: Services, model: ModelRecord) -> None:
    if versions(services, model.name) == [model.version]:
        delete_most_kept_rows(services.database, model.name)
    with (
        invalidating(services.database, model.id) as clear,
        services.files.removing([model.model_key, model.held_out_key]) as session,
    ):
        clear(session)
        model = find(session, ModelRecord, model.id)
        if is_live(session, model):
            if count(session, ModelRecord, ModelRecord.name == model.name) > 1:
                raise Conflict(
                    f"Version {model.version} of '{model.name}' is live; promote another "
                    "version first, or delete the others."
                )
            promotion.retire(session.get_one(NameRecord, model.name), model)
        session.delete(model)
        if not count(session, ModelRecord, ModelRecord.name == model.name):
            delete_kept_rows(session, model.name)
