"""The owner's word on disputed rows and flagged images. It stands beside the raters' answers,
and enters no estimate: the owner is not blind, and is not one of the panel."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Adjudication,
    Answer,
    Block,
    Criterion,
    File,
    Image,
    Item,
    Judgment,
    Prompt,
    Rater,
    Reference,
    System,
)
from annotate_app.db.queries import is_flagged, is_latest
from annotate_app.errors import AnnotateError, listing
from annotate_app.records import NOT_APPLICABLE, SCORED, ImageKey
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans import sampling

FLAG_RULINGS = ("upheld", "dismissed")
RETRIEVED = "Found by search, may be wrong"
_DISPUTED = 0.5  # of the scale's range, between the lowest and the highest answer


@dataclass
class Case:
    """A row on which raters are far apart or, with no criterion, a flagged image."""

    image_id: int
    criterion_id: int | None
    image: ImageKey
    prompt: str
    criterion: str = ""
    text: str = ""
    answers: list[str] = field(default_factory=list)
    ruling: str = ""
    note: str = ""

    @property
    def id(self) -> str:
        return f"{self.image_id}:{self.criterion_id or ''}"


def _counted() -> tuple[ColumnElement[bool], ...]:
    return Judgment.task == "score", Judgment.same_as_id.is_(None), ~Rater.excluded, is_latest()


def cases(study: StudyFolder, session: Session) -> list[Case]:
    """Open ones first. A settled case stays listed even if its raters have since agreed."""
    counts, scale = _counted(), study.protocol.scale
    scored = select(Judgment.image_id, Answer.criterion_id).join(Answer).join(Rater).where(*counts)
    scored = scored.where(Answer.state == SCORED, Judgment.flag == "")
    spread = func.max(Answer.value) - func.min(Answer.value)
    apart = (
        scored.group_by(Judgment.image_id, Answer.criterion_id)
        .having(spread >= _DISPUTED * (scale.high - scale.low))
        .subquery()
    )
    disputed = scored.add_columns(Answer.value).join(
        apart,
        (apart.c.image_id == Judgment.image_id) & (apart.c.criterion_id == Answer.criterion_id),
    )
    answers: dict[tuple[int | None, int | None], list[str]] = defaultdict(list)
    flagged = select(Judgment.image_id, Judgment.flag, Judgment.comment).join(Rater)
    for image_id, flag, comment in session.execute(flagged.where(is_flagged(), *counts)):
        answers[image_id, None].append(f"{flag}: {comment}" if comment else flag)
    for image_id, criterion_id, value in session.execute(
        disputed.order_by(Judgment.image_id, Answer.criterion_id, Answer.value)
    ):
        answers[image_id, criterion_id].append(f"{value:g}")
    settled = {
        (a.image_id, a.criterion_id): a
        for a in session.scalars(select(Adjudication).order_by(Adjudication.id))
    }

    named = (
        select(Image.id, Prompt.text, Prompt.key, System.name, Image.sample)
        .select_from(Image)
        .join(Prompt)
        .join(System)
    )
    images = {id_: (ImageKey(*key), text) for id_, text, *key in session.execute(named)}
    rows = {
        row.id: (row.key, ": ".join(filter(None, (row.label, row.text))))
        for row in session.scalars(select(Criterion))
    }
    found = []
    for image_id, criterion_id in dict.fromkeys([*answers, *settled]):
        if image_id is not None:
            case = Case(
                image_id, criterion_id, *images[image_id], answers=answers[image_id, criterion_id]
            )
            case.criterion, case.text = rows[criterion_id] if criterion_id else ("", "")
            if word := settled.get((image_id, criterion_id)):
                case.ruling, case.note = word.ruling, word.note
            found.append(case)
    return sorted(found, key=lambda case: bool(case.ruling))


def evidence_for(
    session: Session, case: Case
) -> tuple[str | None, list[tuple[str, str, str | None]]]:
    """The image's stored path, and the title, text and path of each reference that its raters saw.

    For imported ratings that is not known, and the benchmark's references stand in.
    """
    image = session.get_one(Image, case.image_id)
    blocks = select(Block.reference_ids).join(Item).join(Judgment)
    blocks = blocks.join(Rater, Judgment.rater_id == Rater.id).order_by(Block.id)
    shown = session.scalars(blocks.where(Judgment.image_id == image.id, *_counted()))
    benchmark = sampling.showable_references(session, image.prompt_id)[image.prompt_id][None]
    lists = shown.all() or [[one.id for one in benchmark.values()]]

    def path(sha256: str | None) -> str | None:
        return session.scalar(select(File.path).filter_by(sha256=sha256))

    references = (session.get_one(Reference, id_) for id_ in dict.fromkeys(chain(*lists)))
    return path(image.file_sha256), [
        # A retrieved reference's title could tell whose search found it.
        (RETRIEVED if one.system_id else one.title, one.text, path(one.file_sha256))
        for one in references
    ]


def rulings(study: StudyFolder, case: Case) -> list[str]:
    if case.criterion_id is None:
        return list(FLAG_RULINGS)
    return [*(f"{point:g}" for point in study.protocol.scale.points), NOT_APPLICABLE]


def settle(study: StudyFolder, case: Case, ruling: str, note: str = "") -> None:
    """A later ruling on the same case replaces this one, which stays on record."""
    if ruling not in rulings(study, case):
        raise AnnotateError(f"Choose one of: {listing(rulings(study, case), 12)}.")
    with study.db.write() as session:
        about = {"image_id": case.image_id, "criterion_id": case.criterion_id}
        session.add(Adjudication(ruling=ruling, note=note.replace("\x00", "").strip(), **about))
