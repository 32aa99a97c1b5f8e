"""Runs revisions on the connection that the caller supplies, inside the caller's transaction."""

from alembic import context

from annotate_app.db.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
