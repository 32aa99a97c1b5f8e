"""Handing out blocks: the earliest open prompt, under a lease, to exactly K raters."""

import secrets
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, exists, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from annotate_app.stats.design import lottery
from annotate_app.study.criteria import rows_to_show
from annotate_app.study.folder import Study
from annotate_app.study.sampling import EMPTY
from db.models import Block, Criterion, File, Image, Item, Judgment, Place, Plan, Reference, Slot

LEASE = timedelta(minutes=30)
MAX_HELD = 12  # unfinished blocks per rater, which stops one browser from hoarding a plan
_RECHECK_LOSS = timedelta(minutes=5)
_COUNT_AHEAD = 500  # places


class TryLater(Exception):
    """Nothing is wrong with the request, but it cannot be met yet."""


def _is_new_to(rater_id: int) -> ColumnElement[bool]:
    theirs = aliased(Place)
    return ~exists().where(theirs.slot_id == Place.slot_id, theirs.rater_id == rater_id)


def _held(rater_id: int) -> ColumnElement[bool]:
    return (Place.rater_id == rater_id) & Place.free_at.is_not(None)


def held_blocks(session: Session, rater_id: int) -> Sequence[Block]:
    held = select(Block).join(Place, Place.block_id == Block.id).where(_held(rater_id))
    return session.scalars(held.order_by(Block.id)).all()


def renew(session: Session, rater_id: int, now: datetime) -> None:
    session.execute(update(Place).where(_held(rater_id)).values(free_at=now + LEASE))


def _take(place: Place, block: Block, now: datetime) -> None:
    place.rater_id, place.block_id = block.rater_id, block.id
    place.free_at = None if block.completed_at else now + LEASE


def hold(session: Session, block: Block, now: datetime) -> bool:
    """Keep the block's place, or regain a free one. False if others have them all."""
    place = session.scalar(select(Place).filter_by(slot_id=block.slot_id, block_id=block.id))
    free = select(Place).where(Place.slot_id == block.slot_id, Place.free_at <= now)
    if place := place or session.scalar(free.order_by(Place.free_at).limit(1)):
        _take(place, block, now)
    return place is not None


def _new_block(study: Study, session: Session, slot: Slot, rater_id: int) -> Block:
    own = or_(Criterion.prompt_id == slot.prompt_id, Criterion.prompt_id.is_(None))
    kinds = session.scalars(select(Reference.kind).where(Reference.id.in_(slot.reference_ids)))
    rows = rows_to_show(study.protocol, session.scalars(select(Criterion).where(own)), set(kinds))
    block = Block(
        token=secrets.token_hex(12),
        slot_id=slot.id,
        rater_id=rater_id,
        criterion_ids=[row.id for row in rows],
    )
    session.add(block)
    session.flush()
    seed = session.get_one(Plan, slot.plan_id).settings["seed"]
    shown = [group[0] for group in slot.image_ids]
    shown.sort(key=lambda image_id: lottery(seed, f"{slot.id} {rater_id} {image_id}"))
    session.add_all(
        Item(token=secrets.token_hex(12), block_id=block.id, position=position, image_id=image_id)
        for position, image_id in enumerate(shown)
    )
    return block


def _has_files(study: Study, session: Session, slot: Slot) -> bool:
    shown = [group[0] for group in slot.image_ids]
    paths = session.scalars(select(File.path).join(Image).where(Image.id.in_(shown)))
    missing = [path for path in paths if not (study.folder / path).is_file()]
    # A folder that is gone is an outage, which must not write off the whole sample.
    if any(not (study.folder / path).parent.parent.is_dir() for path in missing):
        raise TryLater("The study's images cannot be reached.")
    return not missing


def claim(
    study: Study, session: Session, rater_id: int, now: datetime, have: Collection[str] = ()
) -> Block | None:
    """The rater's earliest unfinished block that is not in `have`, or else a new one."""
    renew(session, rater_id, now)
    blocks = held_blocks(session, rater_id)
    if unsent := next((block for block in blocks if block.token not in have), None):
        return unsent
    if len(blocks) >= MAX_HELD:
        raise TryLater("Earlier answers have not arrived yet.")

    earliest = (
        select(Place)
        .where(Place.free_at <= now, _is_new_to(rater_id))
        .order_by(Place.plan_id, Place.slot_id, Place.free_at)
        .limit(1)
    )
    while place := session.scalar(earliest):
        slot = session.get_one(Slot, place.slot_id)
        if _has_files(study, session, slot):
            slot.loss = None
            begun = session.scalar(select(Block).filter_by(slot_id=slot.id, rater_id=rater_id))
            block = begun or _new_block(study, session, slot, rater_id)
            _take(place, block, now)
            if not block.completed_at:  # one finished after losing its place simply fills this one
                return block
        else:
            slot.loss = "an image file is missing"
            free = update(Place).where(Place.slot_id == slot.id, Place.free_at <= now)
            session.execute(free.values(rater_id=None, block_id=None, free_at=now + _RECHECK_LOSS))
    return None


def release(session: Session, rater_id: int, tokens: Collection[str]) -> None:
    """Give back blocks that were fetched ahead and never answered."""
    answered = exists().where(Item.block_id == Block.id, Judgment.item_id == Item.id)
    untouched = select(Block.id).where(Block.token.in_(tokens), ~answered)
    places = update(Place).where(_held(rater_id), Place.block_id.in_(untouched))
    session.execute(places.values(rater_id=None, block_id=None, free_at=EMPTY))


def work_ahead(session: Session, rater_id: int, now: datetime) -> tuple[int, bool, bool]:
    """Items that the rater could still claim; whether there are more than were counted; and
    whether others hold blocks that may yet come free."""
    open_places = (
        select(Place.slot_id, Place.free_at)
        .where(Place.free_at.is_not(None), _is_new_to(rater_id))
        .order_by(Place.plan_id, Place.slot_id)
        .limit(_COUNT_AHEAD)
        .subquery()
    )
    slots = session.execute(
        select(Slot.size, func.min(open_places.c.free_at) <= now, func.count())
        .join(open_places, open_places.c.slot_id == Slot.id)
        .where(Slot.loss.is_(None))
        .group_by(Slot.id)
    ).all()
    items = sum(size for size, free, _ in slots if free)
    capped = sum(places for _, _, places in slots) == _COUNT_AHEAD
    return items, capped, any(not free for _, free, _ in slots)
