"""Finding out whether the database can store a rating, without storing anything."""

import secrets
from tempfile import TemporaryFile

from sqlalchemy import insert

from annotate_app.db.engine import Database
from annotate_app.db.models import Event

# More than a rating needs: on a full disk, a small write may still fit where a rating does not.
_SQLITE_BYTES = 512 * 1024
_POSTGRES_BYTES = 16 * 1024  # the row lingers until it is vacuumed


def try_writing(database: Database) -> None:
    """Write a large row to disk and roll it back. Raise the error if that fails."""
    size = _SQLITE_BYTES if database.is_sqlite else _POSTGRES_BYTES
    filler = secrets.token_hex(size // 2)  # random, so that it cannot be compressed
    if database.file:
        # SQLite reuses the room in its log, which would hide a full disk for a few more ratings.
        with TemporaryFile("w", encoding="ascii", dir=database.file.parent) as stream:
            stream.write(filler)
    trial = insert(Event).values(id=0, kind="trial", details={"filler": filler})
    with database.write() as session:
        connection = session.connection()
        if database.is_sqlite:
            # Before a commit, SQLite writes to disk only the pages that do not fit in its cache.
            cache_size = connection.exec_driver_sql("PRAGMA cache_size").scalar()
            connection.exec_driver_sql("PRAGMA cache_size=1")
            try:
                connection.execute(trial)
            finally:
                connection.exec_driver_sql(f"PRAGMA cache_size={cache_size}")
        else:
            connection.execute(trial)
        session.rollback()
