"""A step's record in the study: its settings, its failures, and the prompts that it covers."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from annotate_app import yamlfile
from annotate_app.db.models import Prompt, Run, RunFailure, System
from annotate_app.errors import AnnotateError
from annotate_app.loop.settings import LOOSE
from annotate_app.study.folder import StudyFolder

_Settings = TypeVar("_Settings", bound=BaseModel)
FOLDERS = ("model", "lora", "corpus")


def recorded(study: StudyFolder, step: str, name: str) -> dict[str, Any] | None:
    with study.db.read() as session:
        found: dict[str, Any] | None = session.scalar(
            select(Run.settings).filter_by(step=step, name=name)
        )
    return found


def settle(
    kind: type[_Settings], stored: Mapping[str, Any] | None, given: Mapping[str, Any]
) -> _Settings:
    """The flags given, over those of the run that is resumed."""
    old = {key: value for key, value in (stored or {}).items() if key in kind.model_fields}
    new = {key: value for key, value in given.items() if value is not None}
    for key in FOLDERS:
        served = key == "model" and (old | new).get("endpoint")
        if key in new and not served and Path(new[key]).exists():
            new[key] = str(Path(new[key]).absolute())
    return yamlfile.validate(kind, old | new, "Settings")


def record(
    study: StudyFolder, step: str, name: str, settings: Mapping[str, Any], *, has_results: bool
) -> int:
    """Refuses to put results of other settings under one name, which would blend two systems."""
    with study.db.write() as session:
        run = session.scalar(select(Run).filter_by(step=step, name=name))
        if has_results and run is None:
            raise AnnotateError(
                f"{name!r} already has imported results, and {step} would mix its own with them. "
                "Choose another name."
            )
        old = run.settings if run and has_results else {}
        # A folder may move, so long as its revision shows that it holds the same.
        loose = LOOSE.union(FOLDERS) if "revision" in settings else LOOSE
        for key, value in settings.items():
            if key not in loose and old.get(key, value) != value:
                raise AnnotateError(
                    f"{name!r} was begun with {key.replace('_', ' ')} {old[key]}, not {value}. "
                    "Go on with the same settings, or choose another name."
                )
        session.add(run := run or Run(step=step, name=name))
        run.settings = {**old, **settings, "annotate_app": version("annotate-app")}
        session.flush()
        return run.id


def note_failure(session: Session, run: int, prompt: int, sample: str, why: str | None) -> None:
    """With no reason, forget an earlier failure."""
    key = {"run_id": run, "prompt_id": prompt, "sample": sample}
    session.execute(delete(RunFailure).filter_by(**key))
    if why is not None:
        session.add(RunFailure(**key, reason=why))


def find_system(session: Session, name: str) -> int | None:
    return session.scalar(select(System.id).filter_by(name=name))


def add_system(session: Session, name: str) -> int:
    if (found := find_system(session, name)) is not None:
        return found
    session.add(system := System(name=name))
    session.flush()
    return system.id


def check_name(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise AnnotateError(f"{name!r} cannot be a name. Give a short one in plain text.")
    return name.strip()


def prompts_of(study: StudyFolder, split: str = "all", most: int | None = None) -> Sequence[Prompt]:
    query = select(Prompt).order_by(Prompt.id).limit(most)
    with study.db.read() as session:
        found = session.scalars(query if split == "all" else query.filter_by(split=split)).all()
    if not found:
        which = "" if split == "all" else f" in the {split} split"
        raise AnnotateError(
            f"The study has no prompts{which}. Bring some in with: annotate-app import"
        )
    return found
