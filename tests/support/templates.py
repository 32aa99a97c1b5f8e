"""Folders that are built once in a test run, and copied by the tests that need them."""

import os
import secrets
import shutil
import sqlite3
from contextlib import closing

from filelock import FileLock

from annotate_app.study.folder import DATABASE_FILE, URL_VARIABLE
from annotate_app.study.storage import identity


class Templates:
    """The store of those folders, which all parallel workers share."""

    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def built_once(self, name, build):
        """Return the folder that `build(folder)` fills. Only the first caller builds it."""
        folder, finished = self.root / name, self.root / f"{name}.finished"
        with FileLock(self.root / f"{name}.lock"):
            if not finished.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failed build left
                folder.mkdir()
                build(folder)
                finished.touch()
        return folder

    def study(self, name, build, root):
        """Return `root / "study"`, as `build(root)` would make it.

        On SQLite it is a copy with an id of its own. A study on PostgreSQL is not in its
        folder, so there it is built anew.
        """
        if os.environ.get(URL_VARIABLE):
            build(root)
            return root / "study"
        shutil.copytree(self.built_once(name, build), root, dirs_exist_ok=True)
        _give_new_uid(root / "study")
        return root / "study"


def _give_new_uid(folder):
    """Change a study's random id, which keeps two studies' cookies and exports apart."""
    uid = secrets.token_hex(4)
    identity.record_uid(folder, uid)
    with closing(sqlite3.connect(folder / DATABASE_FILE, isolation_level=None)) as database:
        database.execute("UPDATE study_identity SET uid = ?", [uid])
