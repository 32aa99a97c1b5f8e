"""Connections and transactions, with the same guarantees on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.orm import Session, sessionmaker

_WRITE_LOCK_KEY = 0x616E6E6F  # any constant: PostgreSQL scopes advisory locks to the database
_BUSY_MS = 30_000


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.isolation_level = None  # transactions begin in `_sessions`, not in the driver
    for pragma in (
        f"busy_timeout={_BUSY_MS}",
        "journal_mode=WAL",
        "foreign_keys=ON",
        "synchronous=FULL",
    ):
        connection.execute(f"PRAGMA {pragma}")


def _sessions(engine: Engine, first: str | None, **options: Any) -> sessionmaker[Session]:
    """Each transaction starts with `first`. A listener on the engine would slow every statement."""
    make = sessionmaker(engine, **options)
    if first:
        event.listen(make, "after_begin", lambda _s, _t, own: own.exec_driver_sql(first))
    return make


def refresh_statistics(session: Session, *tables: str) -> None:
    """After many new rows. PostgreSQL gets to it only some time after the commit, and until then
    plans as if they were few, which can make a query of a second take hours."""
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text(f"ANALYZE {', '.join(tables)}"))


class Database:
    """Readers see one snapshot. Writers take turns, across threads and processes."""

    def __init__(self, url: str | URL) -> None:
        url = make_url(url)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(url, pool_pre_ping=not self.is_sqlite, max_overflow=40)
        self._turn = threading.Lock()  # a fair queue; SQLite's own wait is a sleep-and-retry
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
            self._reader, lock = _sessions(self.engine, "BEGIN"), "BEGIN IMMEDIATE"
        else:
            snapshot = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._reader = _sessions(snapshot, None)
            lock = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK_KEY})"
        self._writer = _sessions(self.engine, lock, expire_on_commit=False)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._reader() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction: committed on leaving, rolled back on an exception."""
        with self._turn, self._writer.begin() as session:
            session.connection()  # takes the lock now, not at the first statement
            yield session

    def revision(self) -> str | None:
        """The migration that the schema stands at; None for an empty database."""
        with self.engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            found = connection.scalar(text("SELECT version_num FROM alembic_version"))
            return None if found is None else str(found)

    def close(self) -> None:
        self.engine.dispose()
