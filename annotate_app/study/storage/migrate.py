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
    """Oldest first. Read from the file names, which spares every command Alembic's import."""
    return sorted(path.name[:4] for path in (SCRIPTS / "versions").glob("[0-9]*.py"))


def back_up(database: Database, stem: Path) -> Path:
    """A consistent copy, even while others write."""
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
    environment = os.environ | ({"PGPASSWORD": url.password} if url.password else {})
    command = ["pg_dump", "--format=custom", f"--file={target}", f"--dbname={address}"]
    try:
        subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    except FileNotFoundError:
        raise AnnotateError("Backing up PostgreSQL needs pg_dump. Put it on PATH.") from None
    except subprocess.CalledProcessError as error:
        raise AnnotateError(f"pg_dump failed: {error.stderr.strip()}") from None
    return target


def migrate(database: Database, folder: Path) -> None:
    known, found = revisions(), database.revision()
    if found == known[-1]:
        return
    if found is not None:
        if found not in known:
            raise AnnotateError(
                f"{folder}: this study was stored by a newer release (format {found}; this one "
                f"reads up to {known[-1]}). Upgrade annotate-app."
            )
        back_up(database, folder / "backups" / f"format-{found}-{utcnow():%Y%m%dT%H%M%S}")

    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    with database.write() as session:
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")
