"""Storing what a rater submitted: once, whole, and before any reply."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import exists, func, insert, select
from sqlalchemy.orm import Session

from annotate_app.protocol import Protocol
from annotate_app.records import CANT_TELL, NOT_APPLICABLE, SCORED
from annotate_app.study import assignment
from annotate_app.study.folder import Study
from annotate_app.study.progress import sitting_of
from db.models import Answer, Block, Criterion, Item, Judgment, Place, Slot

MAX_COMMENT = 5000
Choice = float | Literal["not_applicable", "cant_tell"]


class Refused(Exception):
    """The submission can never be stored as it is."""


class Submission(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")  # chosen by the page, the same on each retry
    item: str = Field(pattern=r"^[0-9a-f]{1,64}$")
    answers: dict[int, Choice]  # by criterion id
    comment: str = Field(default="", max_length=MAX_COMMENT)
    flag: Literal["", "broken", "unsafe"] = ""
    seconds: float | None = Field(default=None, ge=0)


def may_not_apply(protocol: Protocol, row: Criterion) -> bool:
    name = protocol.component_of(row.kind, row.key)
    return name is not None and protocol.components[name].may_not_apply


def _check(study: Study, session: Session, block: Block, submission: Submission) -> None:
    answers = submission.answers
    if answers.keys() - set(block.criterion_ids):
        raise Refused("An answer is for a row that this image does not have.")
    if len(answers) < len(block.criterion_ids) and not submission.flag:
        raise Refused("Every row needs an answer, unless the image is flagged.")
    for row, choice in answers.items():
        if choice == NOT_APPLICABLE:
            if not may_not_apply(study.protocol, session.get_one(Criterion, row)):
                raise Refused("This row always applies.")
        elif not isinstance(choice, str) and not study.protocol.scale.has_point(choice):
            raise Refused(f"{choice:g} is not on the scale.")


def _store(
    study: Study, session: Session, item: Item, block: Block, submission: Submission
) -> None:
    groups = session.get_one(Slot, block.slot_id).image_ids
    identical = next(group for group in groups if group[0] == item.image_id)
    revision = session.scalar(select(func.max(Judgment.revision)).filter_by(item_id=item.id)) or 0
    for index, image_id in enumerate(identical):
        judgment_id = session.scalar(
            insert(Judgment).returning(Judgment.id),
            {
                "uid": f"{submission.id}+{index}" if index else submission.id,
                "task": "score",
                "rater_id": block.rater_id,
                "item_id": item.id,
                "image_id": image_id,
                "same_as_id": item.image_id if index else None,
                "sitting": sitting_of(study.uid, block.id),
                "revision": revision + 1,
                "comment": submission.comment.replace("\x00", "").strip(),
                "flag": submission.flag,
                "seconds": submission.seconds,
            },
        )
        rows = [
            {"state": choice, "value": None}
            if choice in (NOT_APPLICABLE, CANT_TELL)
            else {"state": SCORED, "value": choice}
            for choice in submission.answers.values()
        ]
        if rows:
            session.execute(
                insert(Answer).execution_options(render_nulls=True),
                [
                    {"judgment_id": judgment_id, "criterion_id": criterion_id, **row}
                    for criterion_id, row in zip(submission.answers, rows, strict=True)
                ],
            )


def record(
    study: Study, session: Session, rater_id: int, submission: Submission, now: datetime
) -> bool:
    """Store the judgment, whatever became of its lease. False if its block went to another."""
    theirs = select(Item, Block).join(Block).where(Block.rater_id == rater_id)
    found = session.execute(theirs.where(Item.token == submission.item)).first()
    if found is None:
        raise Refused("This image was not given to you.")
    item, block = found
    stored = session.execute(select(Judgment.item_id).filter_by(uid=submission.id)).first()
    if stored:
        if stored.item_id != item.id:
            raise Refused("This id already belongs to another rating.")
        return bool(session.scalar(select(exists().where(Place.block_id == block.id))))

    _check(study, session, block, submission)
    _store(study, session, item, block, submission)
    unanswered = exists().where(
        Item.block_id == block.id, ~exists().where(Judgment.item_id == Item.id)
    )
    if not block.completed_at and not session.scalar(select(unanswered)):
        block.completed_at = now
    assignment.renew(session, rater_id, now)
    return assignment.hold(session, block, now)
