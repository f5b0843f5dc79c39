"""Runs inside the transaction and lock that pageset.store.migrate holds."""

from alembic import context

from pageset.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
context.run_migrations()
