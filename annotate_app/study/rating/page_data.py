"""Everything that a rater's browser is told. Nothing here names a system, a file or a score
that a judge or another rater gave: blindness is decided in this module."""

from typing import Any

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Answer,
    Block,
    Criterion,
    File,
    GoldAnswer,
    Image,
    Item,
    Judgment,
    Prompt,
    Reference,
)
from annotate_app.protocol import Protocol
from annotate_app.records import SCORED
from annotate_app.study.folder import StudyFolder
from annotate_app.study.rating.blocks import rows_of
from annotate_app.study.rating.submissions import NOTE
from annotate_app.study.tasks import TASKS
from annotate_app.study.tasks.base import Row

HISTORY = 5  # finished blocks that a rater can go back to after a reload
_ANNOUNCED = {"practice": "Practice", "qualification": "Qualification round"}  # the rest are silent
_ROW_FIELDS = ("id", "text", "scale", "group", "label", "key", "choices")

_ITEMS = select(Item).filter_by(block_id=bindparam("block")).order_by(Item.position)
_REVISIONS = (
    select(Judgment)
    .join(Item, Judgment.item_id == Item.id)
    .where(Item.block_id == bindparam("block"), Judgment.same_as_id.is_(None))
    .order_by(Judgment.revision)
)
_PROMPT = select(Prompt.text).filter_by(id=bindparam("id"))
_REFERENCES = select(Reference).where(Reference.id.in_(bindparam("ids")))

Json = dict[str, Any]


def task_views(protocol: Protocol) -> Json:
    """Each task's instructions, and the sets of answers that its rows offer."""
    return {
        name: {
            "instructions": task.instructions(protocol),
            "labels": task.labels,
            "scales": {
                scale: [option._asdict() for option in options]
                for scale, options in task.scales(protocol).items()
            },
        }
        for name, task in TASKS.items()
    }


def _choice(answer: Answer | GoldAnswer) -> float | str | None:
    return answer.value if answer.state == SCORED else answer.state


def _own_ratings(session: Session, block: Block) -> dict[int | None, Json]:
    revisions = session.scalars(_REVISIONS, {"block": block.id})
    latest = {judgment.item_id: judgment for judgment in revisions}
    ratings: dict[int, Json] = {
        j.id: {"answers": {}, "notes": {}, "comment": j.comment, "flag": j.flag}
        for j in latest.values()
    }
    if ratings:
        for answer in session.scalars(select(Answer).where(Answer.judgment_id.in_(ratings))):
            row = Row("", criterion_id=answer.criterion_id, question=answer.question).id
            part, given = (
                ("notes", answer.note) if answer.state == NOTE else ("answers", _choice(answer))
            )
            ratings[answer.judgment_id][part][row] = given
    return {item_id: ratings[judgment.id] for item_id, judgment in latest.items()}


def _reference_view(reference: Reference, url: str) -> Json:
    retrieved = reference.system_id is not None  # its title could tell whose search found it
    return {
        "title": "" if retrieved else reference.title,
        "text": reference.text,
        "url": url if reference.kind == "picture" else None,
        "retrieved": retrieved,
    }


def _feedback(session: Session, block: Block, item: Item) -> Json:
    """The owner's answers to a practice image, for the page to show once the rater has tried."""
    shown = select(Criterion.key, Criterion.id).where(Criterion.id.in_(block.criterion_ids))
    ids = dict(session.execute(shown).all())
    gold = (
        select(Criterion.key, GoldAnswer)
        .join(GoldAnswer)
        .where(GoldAnswer.image_id == item.image_id)
    )
    return {
        str(ids[key]): {"value": _choice(answer), "why": answer.feedback}
        for key, answer in session.execute(gold)
        if key in ids
    }


def _item_view(session: Session, block: Block, item: Item, rating: Json | None) -> Json:
    found = session.get_one(Reference, item.reference_id) if item.reference_id else None
    panels = [item.image_id, item.other_image_id or (found and found.kind == "picture")]
    view = {
        "id": item.token,
        "images": [f"api/items/{item.token}/images/{i}" for i, panel in enumerate(panels) if panel],
        "passage": found.text or found.title if found and found.kind == "passage" else None,
        "rating": rating,
    }
    return view | (
        {"feedback": _feedback(session, block, item)} if block.purpose == "practice" else {}
    )


def block_view(study: StudyFolder, session: Session, block: Block) -> Json:
    items = session.scalars(_ITEMS, {"block": block.id}).all()
    ratings = _own_ratings(session, block)
    references = {r.id: r for r in session.scalars(_REFERENCES, {"ids": block.reference_ids})}
    return {
        "id": block.token,
        "task": block.task,
        "round": _ANNOUNCED.get(block.purpose, ""),
        "prompt": session.connection().scalar(_PROMPT, {"id": block.prompt_id}),
        "references": [
            _reference_view(references[id_], f"api/blocks/{block.token}/references/{index}")
            for index, id_ in enumerate(block.reference_ids)
        ],
        "rows": [
            {name: getattr(row, name) for name in _ROW_FIELDS}
            for row in rows_of(study, session, block.task, block.criterion_ids)
        ],
        "items": [_item_view(session, block, item, ratings.get(item.id)) for item in items],
    }


def recent_blocks(session: Session, rater_id: int) -> list[Block]:
    finished = select(Block).where(Block.rater_id == rater_id, Block.completed_at.is_not(None))
    newest = finished.order_by(Block.completed_at.desc(), Block.id.desc()).limit(HISTORY)
    return list(reversed(session.scalars(newest).all()))


def items_rated(session: Session, rater_id: int) -> int:
    return (
        session.scalar(
            select(func.count(Judgment.item_id.distinct())).filter(Judgment.rater_id == rater_id)
        )
        or 0
    )


def item_file(session: Session, rater_id: int, token: str, index: int) -> File | None:
    item = session.scalar(
        select(Item).join(Block).where(Item.token == token, Block.rater_id == rater_id)
    )
    if item is None or index not in (0, 1):
        return None
    if index and item.reference_id:
        return session.scalar(select(File).join(Reference).where(Reference.id == item.reference_id))
    shown = item.other_image_id if index else item.image_id
    return session.scalar(select(File).join(Image).where(Image.id == shown))


def reference_file(session: Session, rater_id: int, token: str, index: int) -> File | None:
    shown = (
        session.scalar(select(Block.reference_ids).filter_by(token=token, rater_id=rater_id)) or []
    )
    if not 0 <= index < len(shown):
        return None
    return session.scalar(select(File).join(Reference).where(Reference.id == shown[index]))
