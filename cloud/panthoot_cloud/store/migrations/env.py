"""Alembic runs this file, with the connection that `Store` hands it."""

from alembic import context

from panthoot_cloud.store.tables import Table

context.configure(context.config.attributes["connection"], target_metadata=Table.metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
