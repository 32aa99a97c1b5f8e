"""Handing out blocks: the earliest open prompt, under a lease, to exactly K raters."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, bindparam, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from annotate_app.study import blocks, checks
from annotate_app.study.folder import Study
from annotate_app.study.sampling import EMPTY, screens_of
from annotate_app.study.tasks import TASKS
from db.models import Block, Crowd, File, Image, Item, Judgment, Place, Plan, Rater, Slot

LEASE = timedelta(minutes=30)
MAX_HELD = 12  # unfinished blocks per rater, which stops one browser from hoarding a plan
_RECHECK_LOSS = timedelta(minutes=5)
_COUNT_AHEAD = 500  # places

_BLIND = [name for name, task in TASKS.items() if task.blind]
_REVEALING = [name for name, task in TASKS.items() if task.reveals]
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
    free = free.where(_is_new_to(block.rater_id)).order_by(Place.free_at).limit(1)
    if session.get_one(Rater, block.rater_id).excluded or not (place := session.scalar(free)):
        return False
    _take(place, block, now)
    return True


def _is_new_to(rater_id: int, place: type[Place] = Place) -> ColumnElement[bool]:
    theirs = aliased(Place)
    return ~exists().where(theirs.slot_id == place.slot_id, theirs.rater_id == rater_id).correlate(
        place
    )


def _does(rater: Rater, task: str) -> bool:
    return not rater.tasks or task in rater.tasks


def _still_to_rate_blind(rater: Rater) -> ColumnElement[bool]:
    """The rater holds, or could yet be given, a blind block of this slot's prompt."""
    slot, place = aliased(Slot), aliased(Place)
    return exists().where(
        slot.prompt_id == Slot.prompt_id,
        slot.loss.is_(None),
        slot.plan_id.in_(
            select(Plan.id).where(Plan.task.in_([t for t in _BLIND if _does(rater, t)]))
        ),
        place.slot_id == slot.id,
        place.free_at.is_not(None),
        or_(place.rater_id == rater.id, _is_new_to(rater.id, place)),
    )


def _was_unblinded(rater_id: int) -> ColumnElement[bool]:
    seen = Block.rater_id == rater_id, Block.prompt_id == Slot.prompt_id, Block.task.in_(_REVEALING)
    return exists().where(*seen)


def _open_places(
    session: Session, rater: Rater
) -> Iterator[tuple[Plan, Select[Place], ColumnElement[bool] | None]]:
    """For each plan in the order made: the unfinished places that could go to this rater, and
    what still keeps some of them back."""
    plans = session.scalars(select(Plan).order_by(Plan.id)).all()
    for plan in (plan for plan in plans if plan.status == "active" and _does(rater, plan.task)):
        query = (
            select(Place)
            .join(Slot, Place.slot_id == Slot.id)
            .order_by(Place.slot_id, Place.free_at)
        )
        query = query.where(
            Place.plan_id == plan.id, Place.free_at.is_not(None), _is_new_to(rater.id)
        )
        if rater.languages:
            query = query.where(Slot.language.in_(rater.languages))
        if plan.task in _BLIND and any(other.task in _REVEALING for other in plans):
            query = query.where(~_was_unblinded(rater.id))
        kept_back = _still_to_rate_blind(rater) & ~_was_unblinded(rater.id)
        yield plan, query, kept_back if plan.task in _REVEALING else None


def _has_files(study: Study, session: Session, slot: Slot) -> bool:
    shown = [image for screen in screens_of(slot) for image in screen[:2] if image]
    paths = session.scalars(select(File.path).join(Image).where(Image.id.in_(shown)))
    return all((study.folder / path).is_file() for path in paths)


def _rule_out_outage(study: Study, session: Session, slot: Slot) -> None:
    """A disk or folder that is gone must not write off the rest of the sample."""
    others = select(Slot).where(Slot.plan_id == slot.plan_id, Slot.id != slot.id).order_by(Slot.id)
    whole = [_has_files(study, session, other) for other in session.scalars(others.limit(10)).all()]
    if 2 * sum(whole) <= len(whole):
        raise TryLater("Most of the plan's image files are missing. Restore them, or import again.")


def _block_for(
    study: Study, session: Session, plan: Plan, slot: Slot, rater: Rater
) -> Block | None:
    """None, with the loss recorded, where the prompt cannot be rated."""
    if not _has_files(study, session, slot):
        _rule_out_outage(study, session, slot)
        slot.loss = "an image file is missing"
        return None
    slot.loss = None
    if begun := session.scalar(select(Block).filter_by(slot_id=slot.id, rater_id=rater.id)):
        return begun
    about = {"prompt_id": slot.prompt_id, "reference_ids": slot.reference_ids}
    block = Block(task=plan.task, purpose="plan", slot_id=slot.id, rater_id=rater.id, **about)
    block.criterion_ids = blocks.current_criteria(session, study.protocol, block)
    if not blocks.rows_of(study, session, plan.task, block.criterion_ids):
        slot.loss = "all its rows were dropped"
        return None
    return blocks.add_block(session, block, screens_of(slot), plan.settings["seed"])


def _quota_left(session: Session, rater: Rater) -> int | None:
    """Blocks that a crowd worker may still take; None where there is no limit."""
    if rater.crowd_id is None or not (quota := session.get_one(Crowd, rater.crowd_id).quota):
        return None
    return max(
        0, quota - (session.scalar(select(func.count()).where(Place.rater_id == rater.id)) or 0)
    )


def claim(
    study: Study, session: Session, rater_id: int, now: datetime, have: Collection[str] = ()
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

    for plan, places, kept_back in _open_places(session, rater):
        earliest = places.where(Place.free_at <= now).limit(1)
        while place := session.scalar(
            earliest if kept_back is None else earliest.where(~kept_back)
        ):
            if check := checks.due(study, session, rater, plan.task):
                return check
            if not checks.is_admitted(study, session, rater):
                return None
            slot = session.get_one(Slot, place.slot_id)
            if block := _block_for(study, session, plan, slot, rater):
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


def work_ahead(study: Study, session: Session, rater_id: int, now: datetime) -> Ahead:
    rater, ahead = session.get_one(Rater, rater_id), Ahead()
    ahead.ended = rater.excluded or checks.has_failed(study, session, rater)
    quota = _quota_left(session, rater)
    sizes: list[int] = []
    for _, places, _ in () if ahead.ended or quota == 0 else _open_places(session, rater):
        columns = places.with_only_columns(Slot.id, Slot.size, Place.free_at <= now)
        found = session.execute(columns.where(Slot.loss.is_(None)).limit(_COUNT_AHEAD)).all()
        free = {slot_id: size for slot_id, size, is_free in found if is_free}
        sizes += free.values()
        ahead.more |= len(found) == _COUNT_AHEAD and quota is None
        ahead.others |= any(slot_id not in free for slot_id, _, _ in found)
    ahead.items = sum(sizes[:quota])
    ahead.others |= bool(ahead.items)
    if rater.crowd_id and (ahead.ended or not (ahead.items or held_blocks(session, rater_id))):
        has_worked = session.scalar(select(exists().where(Judgment.rater_id == rater_id)))
        ahead.code = session.get_one(Crowd, rater.crowd_id).code if has_worked else ""
    return ahead
