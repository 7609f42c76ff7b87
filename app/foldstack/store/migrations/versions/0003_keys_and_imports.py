"""Keys, who trained and promoted a model, and models without a job or a dataset."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "keys",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False, unique=True),
    )
    op.add_column("jobs", sa.Column("submitted_by", sa.JSON))
    with op.batch_alter_table("models") as models:
        models.add_column(sa.Column("trained_by", sa.JSON))
        models.add_column(sa.Column("promoted_by", sa.JSON))
        models.alter_column("job_id", existing_type=sa.String, nullable=True)
        models.alter_column("dataset_id", existing_type=sa.String, nullable=True)
