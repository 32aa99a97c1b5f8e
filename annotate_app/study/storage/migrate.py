"""Bringing a study's database to this release's schema."""

import os
import sqlite3
import subprocess
from contextlib import closing
from importlib.resources import files
from pathlib import Path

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
    stem.parent.mkdir(parents=True, exist_ok=True)
    url = database.engine.url
    if database.is_sqlite:
        target = stem.with_name(f"{stem.name}.db")
        with (
            closing(sqlite3.connect(str(url.database))) as source,
            closing(sqlite3.connect(target)) as copy,
        ):
            source.backup(copy)
        return target
    target = stem.with_name(f"{stem.name}.dump")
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
    return target


def migrate(database: Database, folder: Path) -> None:
    """Apply the migrations that a database lacks, first backing it up unless it is empty."""
    known = revisions()
    stored = database.revision()
    if stored == known[-1]:
        return
    if stored is not None:
        if stored not in known:
            raise AnnotateError(
                f"{folder}: this study was stored by a newer release (format {stored}; this one "
                f"reads up to {known[-1]}). Upgrade annotate-app."
            )
        back_up(database, folder / "backups" / f"format-{stored}-{utcnow():%Y%m%dT%H%M%S}")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
