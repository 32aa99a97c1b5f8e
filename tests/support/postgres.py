"""A throw-away PostgreSQL server, reached through a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

from tests.support.tools import postgres_programs


class Postgres:
    """A running server. Making one creates its files and starts it."""

    def __init__(self):
        self.programs = postgres_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="annotate-pg-"))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self.names = count()
        self._run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, name, *arguments):
        command = [self.programs / name, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        """Start the server, and wait until it takes connections."""
        options = f"-k {self.folder} -c listen_addresses="
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        """Stop the server at once, as a crash would."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def remove(self):
        """Stop the server and delete its files."""
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """Create an empty database, and return its URL."""
        import psycopg  # here, because `make test` does not install it

        name = f"study{next(self.names)}"
        with psycopg.connect(
            host=str(self.folder), user="test", dbname="postgres", autocommit=True
        ) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return f"postgresql://test@/{name}?host={self.folder}"
