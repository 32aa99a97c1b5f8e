"""What a judge is shown, which is what raters are shown, and what it gives back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, File, Prompt, Reference, Slot
from annotate_app.loop.pictures import Picture
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import current_plan, design_of
from annotate_app.study.plans import sampling
from annotate_app.study.tasks import TASKS


class Question(NamedTuple):
    id: int
    key: str
    text: str
    may_not_apply: bool = False


class Answer(NamedTuple):
    state: str
    value: float | None
    reason: str


@dataclass(frozen=True)
class JudgeInput:
    """What all the images of a prompt are judged with."""

    prompt: Prompt
    questions: Sequence[Question]
    references: Sequence[str | Picture] = ()

    def preamble(self) -> Iterator[str | Picture]:
        yield f"Request: {self.prompt.text}"
        if self.references:
            yield "References, which show the truth and are not to be scored:"
            yield from self.references


Work = Sequence[str | Picture]  # under judgment: an image, or what a reasoner gathered


class Scorer(Protocol):
    revision: str

    def score(self, sheet: JudgeInput, work: Work) -> dict[int, Answer]:
        """By question id. Raises Failure where it has no usable answer."""


def reference_parts(
    study: StudyFolder, session: Session, shown: Sequence[Reference]
) -> list[str | Picture]:
    parts: list[str | Picture] = []
    for one in shown:
        title = one.title if one.system_id is None else ""  # a retrieval's could name its system
        if words := ": ".join(filter(None, (title, one.text))):
            parts.append(words)
        if one.file_sha256:
            parts.append(Picture.of(study, session.get_one(File, one.file_sha256)))
    return parts


def default_references(session: Session) -> str:
    """As the scoring plan chose, or as one would."""
    plan = current_plan(session, "score")
    return design_of(plan).references if plan else sampling.default_references(session)


def sheets(
    study: StudyFolder, session: Session, prompts: Sequence[Prompt], references: str
) -> dict[int, JudgeInput]:
    protocol, showable = study.protocol, sampling.showable_references(session)
    seed, frozen = study.settings.seed, {}
    if (plan := current_plan(session, "score")) and design_of(plan).references == references:
        seed = design_of(plan).seed
        slots = select(Slot.prompt_id, Slot.reference_ids).filter_by(plan_id=plan.id)
        frozen = dict(session.execute(slots.order_by(Slot.id)).all())
    criteria: dict[int | None, list[Criterion]] = defaultdict(list)
    for row in session.scalars(select(Criterion).filter_by(status="current")):
        criteria[row.prompt_id].append(row)

    found = {}
    for prompt in prompts:
        if prompt.id in frozen:
            shown = [session.get_one(Reference, id_) for id_ in frozen[prompt.id]]
        else:
            shown = sampling.shown_references(showable[prompt.id], references == "pooled", seed)
        own = criteria[prompt.id] + criteria[None]
        rows = TASKS["score"].criteria(protocol, own, {one.kind for one in shown})
        questions = [
            Question(row.id, row.key, row.text, view.scale == "score_or_na")
            for row, view in zip(rows, TASKS["score"].rows(protocol, rows), strict=True)
        ]
        found[prompt.id] = JudgeInput(prompt, questions, reference_parts(study, session, shown))
    return found
