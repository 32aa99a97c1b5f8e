"""What a generator is given for a prompt: the reasoner's rewrite, and what it retrieved."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.db.models import File, Image, Prompt, Reference, Trajectory
from annotate_app.errors import AnnotateError
from annotate_app.loop import run_records
from annotate_app.loop.pictures import Picture
from annotate_app.records import ReferenceRecord
from annotate_app.study.folder import StudyFolder
from annotate_app.study.importing.references import replace_references


@dataclass(frozen=True)
class GeneratorInput:
    text: str
    pictures: tuple[Picture, ...] = ()
    searched: bool | None = None  # None where no reasoner had a part


def briefs(study: StudyFolder, system: str, prompts: Sequence[Prompt]) -> dict[int, GeneratorInput]:
    """By prompt id. One on which the system's reasoner has not succeeded has none."""
    has_reasoner = run_records.recorded(study, "reason", system) is not None
    with study.db.read() as session:
        own = {"system_id": run_records.find_system(session, system) or 0}
        found = {  # as imported with a lane
            prompt: (details["refined_prompt"], details.get("searched"))
            for prompt, details in session.execute(
                select(Image.prompt_id, Image.details).filter_by(**own)
            )
            if "refined_prompt" in details
        }
        columns = Trajectory.prompt_id, Trajectory.refined_prompt, Trajectory.searched
        found |= {p: (t, s) for p, t, s in session.execute(select(*columns).filter_by(**own))}
        kept = select(Reference.prompt_id, File).filter_by(**own, retired=False).join(File)
        pictures = defaultdict(list)
        for prompt_id, file in session.execute(kept.order_by(Reference.position)):
            pictures[prompt_id].append(Picture.of(study, file))
    if not (found or has_reasoner):
        return {prompt.id: GeneratorInput(prompt.text) for prompt in prompts}
    return {
        id_: GeneratorInput(text, tuple(pictures[id_]), searched)
        for id_, (text, searched) in found.items()
    }


def require_searches(study: StudyFolder, system: str) -> None:
    with study.db.read() as session:
        id_ = run_records.find_system(session, system) or 0
        lane = exists().where(
            Image.system_id == id_, Image.details["refined_prompt"].as_string() != ""
        )
        if not session.scalar(select(exists().where(Trajectory.system_id == id_) | lane)):
            raise AnnotateError(
                f"{system!r} has no searches to take. Make them with: annotate-app reason"
            )


def copy_references(session: Session, prompt_id: int, source: int, target: int) -> None:
    """Once, so that retrieval review finds them under each system that drew from them."""
    query = select(Reference).filter_by(prompt_id=prompt_id, retired=False)
    if not session.scalars(query.filter_by(system_id=target)).first():
        found = session.scalars(query.filter_by(system_id=source).order_by(Reference.position))
        wanted = [(_as_record(one), one.file_sha256) for one in found]
        replace_references(session, [], wanted, prompt_id, target)


def _as_record(one: Reference) -> ReferenceRecord:
    return reference_record(one.title, one.text, one.kind == "picture", one.details)


def reference_record(
    title: str, text: str, is_picture: bool, details: dict[str, object]
) -> ReferenceRecord:
    """For a picture that the study holds already, so that its path is never read."""
    return ReferenceRecord(title, text, Path() if is_picture else None, details)
