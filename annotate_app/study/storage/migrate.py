"""Bringing a study's database to this release's schema."""

import os
import sqlite3
import subprocess
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from sqlalchemy import URL

from annotate_app.atomic import draft_of
from annotate_app.db.base import utcnow
from annotate_app.db.engine import Database
from annotate_app.errors import AnnotateError

SCRIPTS = Path(str(files("annotate_app.migrations")))


def revisions() -> list[str]:
    """Return the numbers of this release's migrations, oldest first.

    They are read from the file names, which spares every command the import of Alembic.
    """
    return sorted(path.name[:4] for path in (SCRIPTS / "versions").glob("[0-9]*.py"))


def back_up(database: Database, stem: Path) -> Path:
    """Make a consistent copy of a database, even while others write, and return its path.

    The path is `stem` with `.db` added for SQLite, or `.dump` for PostgreSQL.
    """
    if database.is_sqlite:
        target = stem.with_name(f"{stem.name}.db")
        with (
            draft_of(target) as draft,
            closing(sqlite3.connect(str(database.file))) as source,
            closing(sqlite3.connect(draft)) as copy,
        ):
            source.backup(copy)
        return target
    target = stem.with_name(f"{stem.name}.dump")
    with draft_of(target) as draft:
        _dump(database.engine.url, draft)
    return target


def _dump(url: URL, target: Path) -> None:
    """Write a PostgreSQL database to a file with pg_dump."""
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    environment = dict(os.environ)
    if url.password:
        environment["PGPASSWORD"] = url.password
    command = ["pg_dump", "--format=custom", f"--file={target}", f"--dbname={address}"]
    try:
        subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise AnnotateError("Backing up PostgreSQL needs pg_dump. Put it on PATH.") from None
    except subprocess.CalledProcessError as error:
        raise AnnotateError(f"pg_dump failed: {error.stderr.strip()}") from None


def is_current(database: Database, folder: Path) -> bool:
    """Say whether a database has this release's format. Refuse one from a newer release."""
    known = revisions()
    stored = database.revision()
    if stored is not None and stored not in known:
        raise AnnotateError(
            f"{folder}: this study was stored by a newer release (format {stored}; this one "
            f"reads up to {known[-1]}). Upgrade annotate-app."
        )
    return stored == known[-1]


def migrate(database: Database, folder: Path) -> None:
    """Apply the migrations that a database lacks, first backing it up unless it is empty."""
    if is_current(database, folder):
        return
    if stored := database.revision():
        back_up(database, folder / "backups" / f"format-{stored}-{utcnow():%Y%m%dT%H%M%S}")
    upgrade(database)


def upgrade(database: Database, revision: str = "head") -> None:
    """Apply the migrations up to `revision`, by default all of them, with no backup."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, revision)
