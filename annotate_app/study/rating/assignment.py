"""Handing out blocks: the earliest open prompt, under a lease, to exactly K raters."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam, exists, func, or_, select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import (
    Block,
    Crowd,
    File,
    Image,
    Item,
    Judgment,
    Place,
    Plan,
    Rater,
    Slot,
)
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans.sampling import EMPTY, screens_of
from annotate_app.study.rating import blocks, open_places, quality_checks

LEASE = timedelta(minutes=30)
MAX_HELD = 12  # unfinished blocks per rater, which stops one browser from hoarding a plan
_RECHECK_LOSS = timedelta(minutes=5)

_IS_HELD = (Place.rater_id == bindparam("rater")) & Place.free_at.is_not(None)
_RENEW = update(Place).where(_IS_HELD).values(free_at=bindparam("until"))
_HELD = (
    select(Block)
    .where(
        Block.rater_id == bindparam("rater"),
        Block.completed_at.is_(None),
        or_(Block.slot_id.is_(None), exists().where(Place.block_id == Block.id)),
    )
    .order_by(Block.id)
)
_PATHS = select(File.path).join(Image).where(Image.id.in_(bindparam("images")))
_BEGUN = select(Block).filter_by(slot_id=bindparam("slot"), rater_id=bindparam("rater"))


class TryLater(Exception):
    """Nothing is wrong with the request, but it cannot be met yet."""


def held_blocks(session: Session, rater_id: int) -> Sequence[Block]:
    return session.scalars(_HELD, {"rater": rater_id}).all()


def renew(session: Session, rater_id: int, now: datetime) -> None:
    session.connection().execute(_RENEW, {"rater": rater_id, "until": now + LEASE})


def free_places(session: Session, *conditions: ColumnElement[bool]) -> None:
    session.execute(
        update(Place).where(*conditions).values(rater_id=None, block_id=None, free_at=EMPTY)
    )


def _take(place: Place, block: Block, now: datetime) -> None:
    place.rater_id, place.block_id = block.rater_id, block.id
    place.free_at = None if block.completed_at else now + LEASE


def regain(session: Session, block: Block, now: datetime) -> bool:
    """Give a block that lost its place a free one. False if others have them all."""
    free = select(Place).where(Place.slot_id == block.slot_id, Place.free_at <= now)
    free = free.where(open_places.is_new_to_rater()).order_by(Place.free_at).limit(1)
    if session.get_one(Rater, block.rater_id).excluded or not (
        place := session.scalar(free, {"rater": block.rater_id})
    ):
        return False
    _take(place, block, now)
    return True


def _has_files(study: StudyFolder, session: Session, slot: Slot) -> bool:
    shown = [image for screen in screens_of(slot) for image in screen[:2] if image]
    paths = session.connection().scalars(_PATHS, {"images": shown})
    return all((study.folder / path).is_file() for path in paths)


def _rule_out_outage(study: StudyFolder, session: Session, slot: Slot) -> None:
    """A disk or folder that is gone must not write off the rest of the sample."""
    others = select(Slot).where(Slot.plan_id == slot.plan_id, Slot.id != slot.id).order_by(Slot.id)
    whole = [_has_files(study, session, other) for other in session.scalars(others.limit(10)).all()]
    if 2 * sum(whole) <= len(whole):
        raise TryLater("Most of the plan's image files are missing. Restore them, or import again.")


def _block_for(
    study: StudyFolder, session: Session, task: str, slot: Slot, rater: Rater
) -> Block | None:
    """None, with the loss recorded, where the prompt cannot be rated."""
    if not _has_files(study, session, slot):
        _rule_out_outage(study, session, slot)
        slot.loss = "an image file is missing"
        return None
    slot.loss = None
    if begun := session.scalar(_BEGUN, {"slot": slot.id, "rater": rater.id}):
        return begun
    about = {"prompt_id": slot.prompt_id, "reference_ids": slot.reference_ids}
    block = Block(task=task, purpose="plan", slot_id=slot.id, rater_id=rater.id, **about)
    if not blocks.freeze_criteria(study, session, block):
        slot.loss = "all its rows were dropped"
        return None
    seed = study.remembered(
        ("seed", slot.plan_id), lambda: session.get_one(Plan, slot.plan_id).settings["seed"]
    )
    return blocks.add_block(session, block, screens_of(slot), seed)


def _quota_left(session: Session, rater: Rater) -> int | None:
    """Blocks that a crowd worker may still take; None where there is no limit."""
    if rater.crowd_id is None or not (quota := session.get_one(Crowd, rater.crowd_id).quota):
        return None
    return max(
        0, quota - (session.scalar(select(func.count()).where(Place.rater_id == rater.id)) or 0)
    )


def claim(
    study: StudyFolder, session: Session, rater_id: int, now: datetime, have: Collection[str] = ()
) -> Block | None:
    """The rater's earliest unfinished block that is not in `have`, or else a new one."""
    rater = session.get_one(Rater, rater_id)
    if rater.excluded:
        return None
    held = held_blocks(session, rater_id)
    if unsent := next((block for block in held if block.token not in have), None):
        return unsent
    if len(held) >= MAX_HELD:
        raise TryLater("Earlier answers have not arrived yet.")
    if _quota_left(session, rater) == 0:
        return None

    for plan_id, task, queries in open_places.by_plan(session, rater):
        asked = {"rater": rater_id, "plan": plan_id, "now": now}
        while found := session.execute(queries.earliest, asked).first():
            if check := quality_checks.due(study, session, rater, task):
                return check
            if not quality_checks.is_admitted(study, session, rater):
                return None
            place, slot = found
            if block := _block_for(study, session, task, slot, rater):
                _take(place, block, now)
                if not block.completed_at:  # one finished after losing its place just fills this
                    return block
            else:
                free = update(Place).where(Place.slot_id == slot.id, Place.free_at <= now)
                session.execute(
                    free.values(rater_id=None, block_id=None, free_at=now + _RECHECK_LOSS)
                )
    return None


def release(session: Session, rater_id: int, tokens: Collection[str]) -> None:
    """Give back blocks that were fetched ahead and never answered."""
    answered = exists().where(Item.block_id == Block.id, Judgment.item_id == Item.id)
    untouched = select(Block.id).where(
        Block.token.in_(tokens), Block.rater_id == rater_id, ~answered
    )
    free_places(session, Place.free_at.is_not(None), Place.block_id.in_(untouched))


@dataclass
class Ahead:
    items: int = 0  # that the rater could still claim
    more: bool = False  # than were counted
    others: bool = False  # hold blocks that may yet come free
    ended: bool = False  # the rater is excluded, or did not qualify
    code: str = ""  # for a crowd worker who has finished


def work_ahead(study: StudyFolder, session: Session, rater_id: int, now: datetime) -> Ahead:
    rater, ahead = session.get_one(Rater, rater_id), Ahead()
    ahead.ended = rater.excluded or quality_checks.has_failed(study, session, rater)
    quota = _quota_left(session, rater)
    for plan_id, _, queries in () if ahead.ended else open_places.by_plan(session, rater):
        asked = {"rater": rater_id, "plan": plan_id, "now": now}
        free, screens, slots, places = map(int, session.execute(queries.ahead, asked).one())
        taken = free if quota is None else min(free, quota)
        ahead.items += screens * taken // max(free, 1)
        ahead.more |= places == open_places.COUNT_AHEAD and quota is None
        ahead.others |= slots > 0 and quota != 0
        quota = quota and quota - taken
    if rater.crowd_id and (ahead.ended or not (ahead.items or held_blocks(session, rater_id))):
        has_worked = session.scalar(select(exists().where(Judgment.rater_id == rater_id)))
        ahead.code = session.get_one(Crowd, rater.crowd_id).code if has_worked else ""
    return ahead
