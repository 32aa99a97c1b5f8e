"""Connections and transactions, with the same guarantees on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.orm import Session, sessionmaker

_WRITE_LOCK_KEY = 0x616E6E6F  # any constant: PostgreSQL scopes advisory locks to the database
_BUSY_MS = 30_000


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    """Set up a new SQLite connection to wait for locks, enforce foreign keys and lose no commit."""
    connection.isolation_level = None  # transactions begin in `_sessions`, not in the driver
    for pragma in (
        f"busy_timeout={_BUSY_MS}",
        "journal_mode=WAL",
        "foreign_keys=ON",
        "synchronous=FULL",
    ):
        connection.execute(f"PRAGMA {pragma}")


def _sessions(engine: Engine, first_statement: str | None, **options: Any) -> sessionmaker[Session]:
    """Return a maker of sessions whose transactions each start with `first_statement`.

    The listener is on the sessions, because one on the engine would slow every statement.
    """
    make_session = sessionmaker(engine, **options)
    if first_statement:

        @event.listens_for(make_session, "after_begin")
        def begin(_session: Session, _transaction: object, connection: Connection) -> None:
            connection.exec_driver_sql(first_statement)

    return make_session


def refresh_statistics(session: Session, *tables: str) -> None:
    """Update PostgreSQL's statistics on these tables. Call it after adding many rows.

    By itself, PostgreSQL does so only some time after the commit. Until then it plans as if the
    rows were few, which can make a query of a second take hours. On SQLite this does nothing.
    """
    if session.get_bind().dialect.name == "postgresql":
        session.execute(text(f"ANALYZE {', '.join(tables)}"))


class Database:
    """A study's database, which gives out transactions.

    A reader sees one snapshot. Writers take turns, across threads and processes.

    Attributes:
        file: The path of a SQLite database, or None for any other.
        write_refusal: An error that every attempt to write raises, if one is set.
    """

    def __init__(self, url: str | URL) -> None:
        url = make_url(url)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database) if self.is_sqlite and url.database else None
        self.write_refusal: Exception | None = None
        self.engine = create_engine(url, pool_pre_ping=not self.is_sqlite, max_overflow=40)
        self._turn = threading.Lock()  # a fair queue; SQLite's own wait is a sleep-and-retry
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)
            self._reader = _sessions(self.engine, "BEGIN")
            take_write_lock = "BEGIN IMMEDIATE"
        else:
            snapshot = self.engine.execution_options(isolation_level="REPEATABLE READ")
            self._reader = _sessions(snapshot, None)
            take_write_lock = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK_KEY})"
        self._writer = _sessions(self.engine, take_write_lock, expire_on_commit=False)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Open a transaction for reading, which sees one snapshot of the database."""
        with self._reader() as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Open a transaction for writing, once no other writer has one.

        It is committed on leaving the `with` block, and rolled back on an exception.
        """
        self.require_writable()
        with self._turn, self._writer.begin() as session:
            session.connection()  # takes the lock now, not at the first statement
            yield session

    def require_writable(self) -> None:
        """Raise `write_refusal`, if it is set."""
        if self.write_refusal is not None:
            raise self.write_refusal

    def server_forbids_writes(self) -> bool:
        """Say whether PostgreSQL lets this user only read the study, as on a standby server."""
        if self.is_sqlite:
            return False
        query = text(
            "SELECT current_setting('transaction_read_only') = 'on' "
            "OR NOT has_table_privilege(to_regclass('judgments'), 'INSERT')"
        )
        with self.read() as session:
            return bool(session.scalar(query))

    def merge_log(self) -> None:
        """Copy the commits in SQLite's log to its main file. On PostgreSQL this does nothing.

        Closing does the same, but only if no other thread or process has a connection. This waits
        for no lock, so that a long import cannot keep a server from stopping.
        """
        if self.is_sqlite:
            with self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def revision(self) -> str | None:
        """Return the last migration that was applied, or None for an empty database."""
        with self.engine.connect() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            version = connection.scalar(text("SELECT version_num FROM alembic_version"))
            return None if version is None else str(version)

    def close(self) -> None:
        """Close the connections that are kept for reuse."""
        self.engine.dispose()
