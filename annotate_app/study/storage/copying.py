"""Copying a study's rows from one kind of database to another."""

from pathlib import Path

from sqlalchemy import URL, MetaData, func, insert, select
from sqlalchemy.orm import Session

from annotate_app.db.engine import Database, refresh_statistics
from annotate_app.db.models import Base
from annotate_app.errors import AnnotateError
from annotate_app.formats.options import Progress, no_progress
from annotate_app.study.storage import migrate

_BATCH = 10_000  # rows copied at a time


def open_sqlite(path: Path) -> Database:
    """Open the SQLite database in a file, which is made if it does not exist."""
    return Database(URL.create("sqlite", database=str(path)))


def copy_tables(
    source: Session, target: Database, progress: Progress, schema: MetaData = Base.metadata
) -> None:
    """Copy every table of `schema` into an empty database.

    The copy is one transaction, and row counts are compared before it commits.
    """
    with target.write() as session:
        for table in progress(schema.sorted_tables, "Copying tables"):
            rows = source.connection().execute(select(table).execution_options(yield_per=_BATCH))
            for batch in rows.mappings().partitions():
                session.connection().execute(insert(table), [dict(row) for row in batch])
            counted = select(func.count()).select_from(table)
            if session.scalar(counted) != source.scalar(counted):
                raise AnnotateError(f"The copy of {table.name} is incomplete. Nothing was changed.")
            if not target.is_sqlite and table.autoincrement_column is not None:
                # The rows came with their ids, so PostgreSQL must be told which id comes next.
                sequence = func.pg_get_serial_sequence(table.name, "id")
                next_id = select(func.coalesce(func.max(table.c.id), 0) + 1).scalar_subquery()
                session.execute(select(func.setval(sequence, next_id, False)))
        refresh_statistics(session, *schema.tables)


def copy_to_sqlite(source: Database, path: Path, progress: Progress = no_progress) -> None:
    """Copy a study from PostgreSQL to a new SQLite file, in the format in which it is stored."""
    target = open_sqlite(path)
    try:
        migrate.upgrade(target, source.revision() or "head")
        schema = MetaData()  # an older format has other tables than the models
        schema.reflect(target.engine, only=lambda name, _: name != "alembic_version")
        with source.read() as session:
            copy_tables(session, target, progress, schema)
    finally:
        target.close()
