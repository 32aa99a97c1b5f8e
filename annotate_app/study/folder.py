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
_REMEMBERED = 2000
_Value = TypeVar("_Value")


def connect(folder: Path, url: str | None) -> Database:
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
    """An open study. Opening migrates its database and records any edit to its protocol."""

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
        self._memory: dict[Hashable, object] = {}
        self.db = connect(self.folder, url)
        try:
            self.uid = self._prepare(_new)
        except BaseException:
            self.close()
            raise

    def _prepare(self, new: bool) -> str:
        if new and self.db.revision():
            raise AnnotateError("That database already holds a study. Give each study its own.")
        migrate.migrate(self.db, self.folder)
        with self.db.read() as session:
            uid = session.scalar(select(StudyIdentity.uid))
            if uid and criteria.is_stored(session, self.protocol):
                return str(uid)
        with self.db.write() as session:
            if not (uid := session.scalar(select(StudyIdentity.uid))):
                session.add(StudyIdentity(uid=(uid := secrets.token_hex(4))))
            criteria.store_protocol(session, self.protocol)
        return str(uid)

    @classmethod
    def create(cls, folder: str | Path, protocol: str = "searchgen") -> Self:
        """Start a study. A protocol file is copied in, so that the folder can be moved."""
        folder = Path(folder)
        source = protocols.locate(protocol)
        protocols.load(source)
        if any((folder / name).exists() for name in (settings.FILE_NAME, DATABASE_FILE)):
            raise AnnotateError(f"{folder} already holds a study. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        name = source.stem
        if source not in protocols.built_in().values():
            target = folder / (name := "protocol.yaml")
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
        """A small cache, for what cannot change while the study is open."""
        if (value := self._memory.get(key)) is None:
            if len(self._memory) >= _REMEMBERED:
                self._memory.clear()
            value = self._memory[key] = make()
        return cast(_Value, value)

    def reload_settings(self) -> None:
        """For a server, under which study.yaml may be edited."""
        self.settings = settings.load(self.folder)

    @property
    def title(self) -> str:
        return self.settings.title or self.folder.resolve().name

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
