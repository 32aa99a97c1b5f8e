"""A study: one folder with study.yaml, a database and the images."""

import os
import secrets
import shutil
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from sqlalchemy import URL, select
from sqlalchemy.exc import ArgumentError

from annotate_app import protocol as protocols
from annotate_app import yamlfile
from annotate_app.db.engine import Database
from annotate_app.db.models import StudyIdentity
from annotate_app.errors import AnnotateError
from annotate_app.study import criteria, settings
from annotate_app.study.storage import migrate

DATABASE_FILE = "study.db"
URL_VARIABLE = "ANNOTATE_DATABASE_URL"
_MAX_REMEMBERED = 2000  # values in a study's cache
_Value = TypeVar("_Value")


def connect(folder: Path, url: str | None) -> Database:
    """Open the database at `url`, or with no URL the SQLite file in the study's folder."""
    try:
        return Database(url or URL.create("sqlite", database=str(folder / DATABASE_FILE)))
    except ArgumentError:
        raise AnnotateError(
            "The database URL cannot be read. It looks like postgresql://user:password@host/name."
        ) from None
    except ModuleNotFoundError:
        raise AnnotateError(
            'PostgreSQL needs its driver. In the checkout, run: pip install ".[postgres]"'
        ) from None


class StudyFolder:
    """An open study, with its settings, protocol and database.

    Opening migrates its database and records any edit to its protocol.

    Attributes:
        folder: The study's folder, as an absolute path.
        settings: The content of study.yaml.
        protocol: The scale and the rows on which images are scored.
        db: The database, from which to start a transaction.
        uid: The random id that tells this study from any other.
        read_only: Whether nothing can be stored in the study, as when its folder is read-only.
    """

    def __init__(self, folder: str | Path, *, _new: bool = False) -> None:
        self.folder = Path(folder).absolute()
        if not (self.folder / settings.FILE_NAME).is_file():
            raise AnnotateError(
                f"{folder} is not a study: it has no study.yaml. "
                f"Make one with: annotate-app init {folder}"
            )
        self.settings = settings.load(self.folder)
        self.protocol = protocols.load(protocols.locate(self.settings.protocol, self.folder))
        url = os.environ.get(URL_VARIABLE) or self.settings.database_url
        stored_here = (self.folder / DATABASE_FILE).exists()
        if not (url or stored_here or _new) and (self.folder / "images").exists():
            raise AnnotateError(
                f"{folder}: {DATABASE_FILE} is missing. Restore it, or set {URL_VARIABLE} if "
                "the study lives in PostgreSQL."
            )
        self.read_only = not url and stored_here and not os.access(self.folder, os.W_OK)
        self._cache: dict[Hashable, object] = {}
        self.db = connect(self.folder, url)
        try:
            self.uid = self._prepare(_new)
        except BaseException:
            self.close()
            raise

    def _prepare(self, new: bool) -> str:
        """Bring the database's schema and protocol up to date, and return the study's id."""
        if new and self.db.revision():
            raise AnnotateError("That database already holds a study. Give each study its own.")
        migrate.migrate(self.db, self.folder)
        with self.db.read() as session:
            uid = session.scalar(select(StudyIdentity.uid))
            if uid and criteria.is_stored(session, self.protocol):
                return str(uid)
        with self.db.write() as session:
            uid = session.scalar(select(StudyIdentity.uid))  # another process may have set it
            if not uid:
                uid = secrets.token_hex(4)
                session.add(StudyIdentity(uid=uid))
            criteria.store_protocol(session, self.protocol)
        return str(uid)

    @classmethod
    def create(cls, folder: str | Path, protocol: str = "searchgen") -> Self:
        """Make a new study in `folder`, and return it open.

        `protocol` is a built-in protocol's name or a file's path. A file is copied in, so that the
        folder can be moved.
        """
        folder = Path(folder)
        source = protocols.locate(protocol)
        protocols.load(source)
        if any((folder / name).exists() for name in (settings.FILE_NAME, DATABASE_FILE)):
            raise AnnotateError(f"{folder} already holds a study. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        name = source.stem
        if source not in protocols.built_in().values():
            name = "protocol.yaml"
            target = folder / name
            if not target.exists():
                shutil.copyfile(source, target)
            elif target.read_bytes() != source.read_bytes():
                raise AnnotateError(f"{target} exists and differs from {source}. Remove one.")
        content: dict[str, Any] = {"protocol": name, "systems": {}, "margin": 2, "epsilon": 5}
        yamlfile.write(folder / settings.FILE_NAME, content)
        try:
            study = cls(folder, _new=True)
        except BaseException:
            (folder / settings.FILE_NAME).unlink()
            raise
        (folder / "images").mkdir(exist_ok=True)
        return study

    def remembered(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        """Return the value cached under `key`, calling `make` for it if there is none.

        The cache is small, and is only for values that cannot change while the study is open.
        """
        value = self._cache.get(key)
        if value is None:
            if len(self._cache) >= _MAX_REMEMBERED:
                self._cache.clear()
            value = make()
            self._cache[key] = value
        return cast(_Value, value)

    def reload_settings(self) -> None:
        """Read study.yaml again, since the owner may edit it while a server runs."""
        self.settings = settings.load(self.folder)

    @property
    def title(self) -> str:
        """Return the title in study.yaml, or else the folder's name."""
        return self.settings.title or self.folder.resolve().name

    def close(self) -> None:
        """Close the study's connections to its database."""
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
