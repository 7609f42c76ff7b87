"""Names and versions: how a trained model comes to be served."""

from pathlib import Path
from typing import Any

from app.errors import Conflict
from app.services import Services
from app.store.database import find
from app.store.records import JobRecord, ModelRecord, NameRecord, new_id


def publish(
    services: Services, job_id: str, report: dict[str, Any], model_file: Path, held_out_file: Path
) -> ModelRecord:
    """Store a job's scratch files, then add the version and end the job in one transaction.

    A job that has already ended is a Conflict, so one that runs twice publishes once.
    """
    model = ModelRecord(
        id=new_id(), job_id=job_id, report=report, size_bytes=model_file.stat().st_size
    )
    sources = {model.model_key: model_file, model.held_out_key: held_out_file}
    with services.files.adding(sources) as session:
        job = find(session, JobRecord, job_id)
        if job.finished:
            raise Conflict(f"Job '{job_id}' has already ended.")
        name = session.get(NameRecord, job.name) or NameRecord(name=job.name, last_version=0)
        name.last_version += 1
        if job.promote or name.live_version is None:
            name.live_version = name.last_version
        session.add(name)
        session.flush()
        model.name, model.version, model.dataset_id = name.name, name.last_version, job.dataset_id
        session.add(model)
        job.model_id, job.progress = model.id, 1.0
        job.finish("succeeded")
    return model
