"""The monitor's counts, kept rows, outcomes and receipts, and a job's warnings."""

from functools import partial

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Moment = sa.DateTime(timezone=True)
key = partial(sa.Column, primary_key=True)
required = partial(sa.Column, nullable=False)


def upgrade() -> None:
    op.create_table(
        "day_counts",
        key("model_id", sa.String, sa.ForeignKey("models.id", ondelete="CASCADE")),
        key("day", sa.Date),
        required("counts", sa.LargeBinary),
    )
    op.create_table(
        "kept_rows",
        key("name", sa.String),
        key("id", sa.String),
        key("version", sa.Integer),
        required("served_at", Moment, index=True),
        sa.Column("coverage", sa.Double),
        required("content", sa.String),
    )
    op.create_table(
        "outcomes",
        key("name", sa.String),
        key("id", sa.String),
        required("actual", sa.String),
        required("served_at", Moment, index=True),
        required("received_at", Moment),
    )
    op.create_table("receipts", key("segment", sa.String), required("since", Moment))
    op.add_column("jobs", required("warnings", sa.JSON, server_default="[]"))
