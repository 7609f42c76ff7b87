"""Alembic's entry point. `Database.migrate` hands it a connection that holds the write lock."""

from alembic import context

context.configure(**context.config.attributes, render_as_batch=True)
context.run_migrations()
