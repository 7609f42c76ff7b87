"""The tables. A change here needs a migration in `migrations/versions`."""

import uuid
from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from sqlalchemy.types import TypeDecorator

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
RoleName = Literal["predict", "read", "train", "admin"]
KeyIdentity = dict[str, Any]  # It holds a key's `id` and `name`.
UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """A time in UTC. SQLite drops the time zone, and PostgreSQL returns its own."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


class Record(DeclarativeBase):
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        JobStatus: String,
        RoleName: String,
        dict[str, Any]: JSON,
        list[dict[str, Any]]: JSON,
    }


class ListedRecord(Record):
    """A record that users ask for by id and list newest first."""

    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True)
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)


class DatasetRecord(ListedRecord):
    __tablename__ = "datasets"

    name: Mapped[str]
    rows: Mapped[int] = mapped_column(BigInteger)
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    options: Mapped[dict[str, Any]]
    columns: Mapped[list[dict[str, Any]]]
    warnings: Mapped[list[dict[str, Any]]]

    @property
    def upload_key(self) -> str:
        return f"datasets/{self.id}.upload"

    @property
    def table_key(self) -> str:
        return f"datasets/{self.id}.parquet"


class JobRecord(ListedRecord):
    __tablename__ = "jobs"

    dataset_id: Mapped[str]  # This is no foreign key, since a job outlives its dataset.
    name: Mapped[str]
    promote: Mapped[bool]
    force: Mapped[bool] = mapped_column(default=False)
    target: Mapped[str]
    method: Mapped[str]
    seconds_allowed: Mapped[float | None]
    spec: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # `samples` can make it large.
    idempotency_key: Mapped[str | None] = mapped_column(unique=True)
    fingerprint: Mapped[str]
    submitted_by: Mapped[KeyIdentity | None]
    status: Mapped[JobStatus] = mapped_column(default="queued", index=True)
    progress: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    worker_id: Mapped[str | None]
    model_id: Mapped[str | None]
    error: Mapped[str | None]
    warnings: Mapped[list[dict[str, Any]]] = mapped_column(default=list)
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    def finish(self, status: JobStatus, error: str | None = None) -> None:
        self.status, self.error, self.message, self.finished_at = status, error, None, now()


class JobEventRecord(Record):
    __tablename__ = "job_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), index=True)
    progress: Mapped[dict[str, Any]]


class NameRecord(Record):
    """A model name. It outlives its models, so that a version number is never used twice."""

    __tablename__ = "names"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    live_version: Mapped[int | None]
    # Once the live version is deleted, this is what the name's clients still expect.
    last_interface: Mapped[dict[str, Any] | None]


class ModelRecord(ListedRecord):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: Mapped[str] = mapped_column(ForeignKey("names.name"))
    version: Mapped[int]
    job_id: Mapped[str | None] = mapped_column(ForeignKey("jobs.id"), unique=True)
    dataset_id: Mapped[str | None]  # An imported model has neither a job nor a dataset.
    # These copy a key's id and name, so that they outlive the key.
    trained_by: Mapped[KeyIdentity | None]
    promoted_by: Mapped[KeyIdentity | None]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    summary: Mapped[dict[str, Any]]  # This is the part of the report that lists show.
    report: Mapped[dict[str, Any]] = mapped_column(deferred=True)

    @property
    def model_key(self) -> str:
        return f"models/{self.id}.joblib"

    @property
    def held_out_key(self) -> str:
        return f"models/{self.id}.held-out.parquet"


class KeyRecord(ListedRecord):
    __tablename__ = "keys"

    name: Mapped[str]
    role: Mapped[RoleName]
    digest: Mapped[str] = mapped_column(unique=True)


class RecallRecord(Record):
    """A name or a model that is about to change, and that no process may cache meanwhile."""

    __tablename__ = "recalls"

    id: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str]
    since: Mapped[datetime] = mapped_column(default=now)


class WorkerRecord(Record):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    seen_at: Mapped[datetime]


class LooseFileRecord(Record):
    """A file that no record owns: one that is being added or deleted."""

    __tablename__ = "loose_files"

    key: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime] = mapped_column(default=now)
