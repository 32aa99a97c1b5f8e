"""Describing a system in study.yaml."""

from typing import Any

from sqlalchemy import select

from annotate_app.db.models import Judge, System
from annotate_app.errors import suggest
from annotate_app.study import settings
from annotate_app.study.folder import StudyFolder


def describe_system(study: StudyFolder, name: str, values: dict[str, Any]) -> list[str]:
    """Write a system's description to study.yaml, and return a note on each unknown name in it."""
    study.db.require_writable()
    study.settings = settings.update(study.folder, ("systems", name), values)
    with study.db.read() as session:
        systems = session.scalars(select(System.name)).all()
        judges = list(session.scalars(select(Judge.name)))
    families = [judge.family for judge in study.settings.judges.values() if judge.family]
    judge_names = judges + families
    notes = []
    if name not in systems:
        notes.append(f"No images of {name!r} are imported. {suggest(name, systems)}")
    for judge in values.get("trained_against", ()):
        if judge not in judge_names:
            notes.append(f"No judge or family is called {judge!r}. {suggest(judge, judge_names)}")
    return notes


def ensure_described(study: StudyFolder, name: str, values: dict[str, Any]) -> None:
    """Write a system's description to study.yaml, unless the file already says the same.

    Several processes may call this at once: they take turns by the database's write lock.
    """
    with study.db.write():
        study.reload_settings()
        known = study.settings.systems.get(name)
        if known is None or any(getattr(known, key) != value for key, value in values.items()):
            study.settings = settings.update(study.folder, ("systems", name), values)
