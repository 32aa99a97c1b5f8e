"""Everything that a rater's browser is told. Nothing here names a system, a file or a score
that someone else gave: blindness is decided in this module."""

from datetime import datetime
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from annotate_app.protocol import Protocol
from annotate_app.records import CANT_TELL, NOT_APPLICABLE, SCORED
from annotate_app.study.assignment import work_ahead
from annotate_app.study.recording import may_not_apply
from db.models import Answer, Block, Criterion, File, Image, Item, Judgment, Prompt, Reference, Slot

HISTORY = 5  # finished blocks that a rater can go back to after a reload
_HALF_KEYS = "qwerty"
_POSITION_KEYS = "1234567890x"

Json = dict[str, Any]

_NOT_APPLICABLE = {"value": NOT_APPLICABLE, "label": "n/a", "key": "n", "meaning": "Not applicable"}
_UNSURE = {"value": CANT_TELL, "label": "?", "key": "u", "meaning": "Can't tell"}


def scale_keys(points: list[float]) -> list[str]:
    """Whole scores are their digit, and half points the letter below; else keys go by position."""
    usual = {float(digit): str(digit) for digit in range(10)} | {10.0: "x"}
    usual |= {index + 0.5: key for index, key in enumerate(_HALF_KEYS)}
    if all(point in usual for point in points):
        return [usual[point] for point in points]
    return list(_POSITION_KEYS[: len(points)])


def task_views(protocol: Protocol) -> Json:
    """Each task's instructions, and the sets of answers that its rows offer."""
    points = protocol.scale.points
    scores = [
        {
            "value": point,
            "label": f"{point:g}",
            "key": key,
            "meaning": protocol.anchors.get(point, ""),
        }
        for point, key in zip(points, scale_keys(points), strict=False)
    ]
    scales = {"score": [*scores, _UNSURE]}
    if any(part.may_not_apply for part in protocol.components.values()):
        scales["score_or_na"] = [*scores, _NOT_APPLICABLE, _UNSURE]
    return {"score": {"instructions": protocol.instructions.strip(), "scales": scales}}


def _own_ratings(session: Session, block: Block) -> dict[int | None, Json]:
    query = select(Judgment).join(Item, Judgment.item_id == Item.id).order_by(Judgment.revision)
    revisions = session.scalars(
        query.where(Item.block_id == block.id, Judgment.same_as_id.is_(None))
    )
    latest = {judgment.item_id: judgment for judgment in revisions}
    ratings: dict[int, Json] = {
        j.id: {"answers": {}, "comment": j.comment, "flag": j.flag} for j in latest.values()
    }
    if ratings:
        for answer in session.scalars(select(Answer).where(Answer.judgment_id.in_(ratings))):
            choice = answer.value if answer.state == SCORED else answer.state
            ratings[answer.judgment_id]["answers"][str(answer.criterion_id)] = choice
    return {item_id: ratings[judgment.id] for item_id, judgment in latest.items()}


def _reference_view(reference: Reference, url: str) -> Json:
    retrieved = reference.system_id is not None  # its title could tell whose search found it
    return {
        "title": "" if retrieved else reference.title,
        "text": reference.text,
        "url": url if reference.kind == "picture" else None,
        "retrieved": retrieved,
    }


def _row_view(protocol: Protocol, row: Criterion) -> Json:
    component = protocol.component_of(row.kind, row.key)
    return {
        "id": str(row.id),
        "group": protocol.label_of(component) if component and row.kind != "generic" else "",
        "label": row.label,
        "text": row.text,
        "scale": "score_or_na" if may_not_apply(protocol, row) else "score",
    }


def block_view(session: Session, protocol: Protocol, block: Block) -> Json:
    slot = session.get_one(Slot, block.slot_id)
    found = session.scalars(select(Criterion).where(Criterion.id.in_(block.criterion_ids)))
    rows = {row.id: row for row in found}
    items = session.scalars(select(Item).filter_by(block_id=block.id).order_by(Item.position)).all()
    ratings = _own_ratings(session, block)
    return {
        "id": block.token,
        "task": "score",
        "prompt": session.scalar(select(Prompt.text).filter_by(id=slot.prompt_id)),
        "references": [
            _reference_view(
                session.get_one(Reference, id_), f"api/blocks/{block.token}/references/{index}"
            )
            for index, id_ in enumerate(slot.reference_ids)
        ],
        "rows": [_row_view(protocol, rows[id_]) for id_ in block.criterion_ids],
        "items": [
            {
                "id": i.token,
                "images": [f"api/items/{i.token}/images/0"],
                "rating": ratings.get(i.id),
            }
            for i in items
        ],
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


def ahead(session: Session, rater_id: int, now: datetime) -> Json:
    return dict(zip(("items", "more", "others"), work_ahead(session, rater_id, now), strict=True))


def item_file(session: Session, rater_id: int, token: str, index: int) -> File | None:
    if index not in (0, 1):
        return None
    shown = Item.other_image_id if index else Item.image_id
    query = select(File).join(Image).join(Item, shown == Image.id).join(Block)
    return session.scalar(query.where(Item.token == token, Block.rater_id == rater_id))


def reference_file(session: Session, rater_id: int, token: str, index: int) -> File | None:
    query = select(Slot.reference_ids).join(Block)
    shown = session.scalar(query.where(Block.token == token, Block.rater_id == rater_id)) or []
    if not 0 <= index < len(shown):
        return None
    return session.scalar(select(File).join(Reference).where(Reference.id == shown[index]))
