"""A job's `force`, and what a name last served."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("force", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("names", sa.Column("last_interface", sa.JSON))
