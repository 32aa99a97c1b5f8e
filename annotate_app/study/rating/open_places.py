"""Which places are open to a rater. The statements are built once, and take `rater`, `plan`
and `now` as parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import (
    ColumnElement,
    DateTime,
    Integer,
    Select,
    bindparam,
    exists,
    func,
    or_,
    select,
)
from sqlalchemy.orm import Session, aliased

from annotate_app.db.models import Block, Place, Plan, Rater, Slot
from annotate_app.study.tasks import TASKS

COUNT_AHEAD = 500  # places
NOW = bindparam("now", type_=DateTime)
_RATER = bindparam("rater", type_=Integer)
_PLANS = select(Plan.id, Plan.task, Plan.status).order_by(Plan.id)
_REVEALING = [name for name, task in TASKS.items() if task.reveals]
_WAS_UNBLINDED = exists().where(
    Block.rater_id == _RATER, Block.prompt_id == Slot.prompt_id, Block.task.in_(_REVEALING)
)


def is_new_to_rater(place: type[Place] = Place) -> ColumnElement[bool]:
    theirs = aliased(Place)
    return ~exists().where(theirs.slot_id == place.slot_id, theirs.rater_id == _RATER).correlate(
        place
    )


def _still_to_rate(blind_tasks: tuple[str, ...]) -> ColumnElement[bool]:
    """The rater holds, or could yet be given, a blind block of this slot's prompt."""
    slot, place = aliased(Slot), aliased(Place)
    return exists().where(
        slot.prompt_id == Slot.prompt_id,
        slot.loss.is_(None),
        slot.plan_id.in_(select(Plan.id).where(Plan.task.in_(blind_tasks))),
        place.slot_id == slot.id,
        place.free_at.is_not(None),
        or_(place.rater_id == _RATER, is_new_to_rater(place)),
    )


@dataclass(frozen=True)
class Queries:
    earliest: Select[Place, Slot]  # that can be taken now
    ahead: Select[int, int, int, int]  # free slots and their screens, then all slots and places


@lru_cache(maxsize=256)
def _queries(
    task: str, languages: tuple[str, ...], blind_tasks: tuple[str, ...], any_reveal: bool
) -> Queries:
    places = (
        select(Place, Slot)
        .join(Slot, Place.slot_id == Slot.id)
        .where(Place.plan_id == bindparam("plan"), Place.free_at.is_not(None), is_new_to_rater())
        .order_by(Place.slot_id, Place.free_at)
    )
    if languages:
        places = places.where(Slot.language.in_(languages))
    if TASKS[task].blind and any_reveal:
        places = places.where(~_WAS_UNBLINDED)
    earliest = places.where(Place.free_at <= NOW).limit(1)
    if TASKS[task].reveals:
        earliest = earliest.where(_WAS_UNBLINDED | ~_still_to_rate(blind_tasks))

    first = places.with_only_columns(Slot.id, Slot.size, Place.free_at).where(Slot.loss.is_(None))
    some = first.limit(COUNT_AHEAD).subquery()
    is_free = (func.min(some.c.free_at) <= NOW).label("free")
    slots = (
        select(some.c.size, is_free, func.count().label("places"))
        .group_by(some.c.id, some.c.size)
        .subquery()
    )
    ahead = select(
        func.count().filter(slots.c.free),
        func.coalesce(func.sum(slots.c.size).filter(slots.c.free), 0),
        func.count(),
        func.coalesce(func.sum(slots.c.places), 0),
    )
    return Queries(earliest, ahead)


def by_plan(session: Session, rater: Rater) -> Iterator[tuple[int, str, Queries]]:
    """The id, task and statements of each plan that the rater may work on, in the order made."""
    plans, tasks = session.connection().execute(_PLANS).all(), rater.tasks or list(TASKS)
    blind = tuple(task for task in tasks if TASKS[task].blind)
    any_reveal = any(task in _REVEALING for _, task, _ in plans)
    for plan_id, task, status in plans:
        if status == "active" and task in tasks:
            yield plan_id, task, _queries(task, tuple(rater.languages), blind, any_reveal)
