"""Datasets, jobs, models and their names, workers and loose files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Moment = sa.DateTime(timezone=True)


def required(name: str, *details: Any, **options: Any) -> sa.Column:
    return sa.Column(name, *details, nullable=False, **options)


def listed() -> list[sa.Column]:
    return [required("id", sa.String, primary_key=True), required("created_at", Moment, index=True)]


def upgrade() -> None:
    op.create_table(
        "datasets",
        *listed(),
        required("name", sa.String),
        required("rows", sa.BigInteger),
        required("size_bytes", sa.BigInteger),
        required("options", sa.JSON),
        required("columns", sa.JSON),
        required("warnings", sa.JSON),
    )
    op.create_table(
        "jobs",
        *listed(),
        required("dataset_id", sa.String),
        required("name", sa.String),
        required("promote", sa.Boolean),
        required("target", sa.String),
        required("method", sa.String),
        sa.Column("seconds_allowed", sa.Double),
        required("spec", sa.JSON),
        sa.Column("idempotency_key", sa.String, unique=True),
        required("fingerprint", sa.String),
        required("status", sa.String, index=True),
        required("progress", sa.Double),
        sa.Column("message", sa.String),
        required("attempts", sa.Integer),
        sa.Column("worker_id", sa.String),
        sa.Column("model_id", sa.String),
        sa.Column("error", sa.String),
        sa.Column("started_at", Moment),
        sa.Column("finished_at", Moment),
    )
    op.create_table(
        "job_events",
        required("id", sa.Integer, primary_key=True),
        required("job_id", sa.String, sa.ForeignKey("jobs.id"), index=True),
        required("progress", sa.JSON),
    )
    op.create_table(
        "names",
        required("name", sa.String, primary_key=True),
        required("last_version", sa.Integer),
        sa.Column("live_version", sa.Integer),
    )
    op.create_table(
        "models",
        *listed(),
        required("name", sa.String, sa.ForeignKey("names.name")),
        required("version", sa.Integer),
        required("job_id", sa.String, sa.ForeignKey("jobs.id"), unique=True),
        required("dataset_id", sa.String),
        required("size_bytes", sa.BigInteger),
        required("summary", sa.JSON),
        required("report", sa.JSON),
        sa.UniqueConstraint("name", "version"),
    )
    op.create_table(
        "recalls",
        required("id", sa.String, primary_key=True),
        required("subject", sa.String),
        required("since", Moment),
    )
    op.create_table(
        "workers",
        required("id", sa.String, primary_key=True),
        required("host", sa.String),
        required("pid", sa.Integer),
        required("seen_at", Moment),
    )
    op.create_table(
        "loose_files",
        required("key", sa.String, primary_key=True),
        required("since", Moment),
    )
