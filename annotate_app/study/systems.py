"""Saying what a system or a judge is."""

from typing import Any

from sqlalchemy import select

from annotate_app.db.models import Judge, System
from annotate_app.errors import suggest
from annotate_app.study import settings
from annotate_app.study.folder import StudyFolder


def describe_system(study: StudyFolder, name: str, values: dict[str, Any]) -> list[str]:
    """Write to study.yaml, and return notes on names that the study does not know yet."""
    study.settings = settings.update(study.folder, ("systems", name), values)
    with study.db.read() as session:
        systems = session.scalars(select(System.name)).all()
        judges = session.scalars(select(Judge.name)).all()
    judges = [*judges, *(judge.family for judge in study.settings.judges.values() if judge.family)]
    notes = (
        [] if name in systems else [f"No images of {name!r} are imported. {suggest(name, systems)}"]
    )
    return notes + [
        f"No judge or family is called {judge!r}. {suggest(judge, judges)}"
        for judge in values.get("trained_against", ())
        if judge not in judges
    ]


def ensure_described(study: StudyFolder, name: str, values: dict[str, Any]) -> None:
    """Safe from several processes at once, which take turns by the database's write lock."""
    with study.db.write():
        study.reload_settings()
        known = study.settings.systems.get(name)
        if known is None or any(getattr(known, key) != value for key, value in values.items()):
            study.settings = settings.update(study.folder, ("systems", name), values)
