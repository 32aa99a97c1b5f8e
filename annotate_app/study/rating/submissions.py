"""Storing what a rater submitted: once, whole, and before any reply.

Every rater's every screen comes through here, so its statements are built once.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StringConstraints
from sqlalchemy import bindparam, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from annotate_app.db.models import Answer, Block, Item, Judgment, Place
from annotate_app.records import SCORED
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.progress import sitting_of
from annotate_app.study.rating import assignment
from annotate_app.study.rating.blocks import rows_of
from annotate_app.study.tasks import TASKS
from annotate_app.study.tasks.base import Row

MAX_COMMENT = 5000
NOTE = "note"  # the state of an answer that is words
Choice = StrictFloat | Literal["not_applicable", "cant_tell"]
Words = Annotated[str, StringConstraints(max_length=MAX_COMMENT)]

_sibling = aliased(Item)
_CONTEXT = (
    select(
        *(Item.id, Item.block_id, Item.image_id, Item.same_ids),
        *(Block.task, Block.purpose, Block.criterion_ids, Block.completed_at),
        select(Judgment.item_id).filter_by(uid=bindparam("uid")).scalar_subquery().label("stored"),
        select(func.max(Judgment.revision))
        .where(Judgment.item_id == Item.id)
        .scalar_subquery()
        .label("revision"),
        exists().where(Place.block_id == Block.id).label("placed"),
        exists()
        .where(_sibling.block_id == Block.id, _sibling.id != Item.id)
        .where(~exists().where(Judgment.item_id == _sibling.id))
        .label("others_left"),
    )
    .join(Block, Item.block_id == Block.id)
    .where(Item.token == bindparam("token"), Block.rater_id == bindparam("rater"))
)
_ADD_JUDGMENT = insert(Judgment).returning(Judgment.id)
_ADD_ANSWERS = insert(Answer)
_COMPLETE = (
    update(Block).where(Block.id == bindparam("block")).values(completed_at=bindparam("now"))
)
_SETTLE = update(Place).where(Place.block_id == bindparam("block")).values(free_at=None)


class Refused(Exception):
    """The submission can never be stored as it is."""


class Submission(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{8,64}$")  # chosen by the page, the same on each retry
    item: str = Field(pattern=r"^[0-9a-f]{1,64}$")
    answers: dict[str, Choice]  # by row id
    notes: dict[str, Words] = Field(default_factory=dict)
    comment: Words = ""
    flag: Literal["", "broken", "unsafe"] = ""
    seconds: float | None = Field(default=None, ge=0, le=1e6)


def _clean(words: str) -> str:
    return words.replace("\x00", "").strip()


def _answers(
    study: StudyFolder, task: str, rows: list[Row], submission: Submission
) -> list[dict[str, Any]]:
    def offered() -> dict[str, set[float | str]]:
        scales = TASKS[task].scales(study.protocol)
        return {name: {option.value for option in options} for name, options in scales.items()}

    scales = study.remembered(("offered", task), offered)
    choices, notes, answers = dict(submission.answers), dict(submission.notes), []
    for row in rows:
        if row.scale:
            if (choice := choices.pop(row.id, None)) is None:
                if submission.flag:
                    continue
                raise Refused("Every row needs an answer, unless the screen is flagged.")
            if choice not in scales[row.scale]:
                raise Refused(f"{choice} is not one of this row's answers.")
            state, value, note = (
                (choice, None, "") if isinstance(choice, str) else (SCORED, choice, "")
            )
        elif note := _clean(notes.pop(row.id, "")):
            if row.choices and note not in dict(row.choices):
                raise Refused("That is not one of this note's choices.")
            state, value = NOTE, None
        else:
            continue
        about = {"criterion_id": row.criterion_id, "question": row.question}
        answers.append({**about, "state": state, "value": value, "note": note})
    if choices or notes:
        raise Refused("An answer is for a row that this screen does not have.")
    return answers


def record(
    study: StudyFolder, session: Session, rater_id: int, submission: Submission, now: datetime
) -> bool:
    """Store the judgment, whatever became of its lease. False if its block went to another."""
    session.flush()
    execute = session.connection().execute
    item = execute(
        _CONTEXT, {"token": submission.item, "rater": rater_id, "uid": submission.id}
    ).first()
    if item is None:
        raise Refused("This screen was not given to you.")
    held = bool(item.placed) or item.purpose != "plan"
    if item.stored is not None:
        if item.stored != item.id:
            raise Refused("This id already belongs to another rating.")
        return held

    answers = _answers(
        study, item.task, rows_of(study, session, item.task, item.criterion_ids), submission
    )
    for index, image_id in enumerate([item.image_id, *item.same_ids]):
        judgment = {
            "uid": f"{submission.id}+{index}" if index else submission.id,
            "task": item.task if item.purpose == "plan" else item.purpose,
            "rater_id": rater_id,
            "item_id": item.id,
            "image_id": image_id,
            "same_as_id": item.image_id if index else None,
            "sitting": sitting_of(study.uid, item.block_id),
            "revision": (item.revision or 0) + 1,
            "comment": _clean(submission.comment),
            "flag": submission.flag,
            "seconds": submission.seconds,
        }
        judgment_id = execute(_ADD_JUDGMENT, judgment).scalar_one()
        if answers:
            execute(_ADD_ANSWERS, [{"judgment_id": judgment_id, **answer} for answer in answers])
    if not (item.completed_at or item.others_left):
        execute(_COMPLETE, {"block": item.block_id, "now": now})
        execute(_SETTLE, {"block": item.block_id})
    assignment.renew(session, rater_id, now)
    return held or assignment.regain(
        session, session.get_one(Block, item.block_id, populate_existing=True), now
    )
