"""The statements that find which places are open to a rater.

They run whenever a rater asks for work, and building them in Python is slow. So each is built once
and cached, and takes `rater`, `plan` and `now` as parameters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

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

COUNT_AHEAD = 500  # the most places that are counted to tell a rater how much work is left
NOW = bindparam("now", type_=DateTime)
_RATER = bindparam("rater", type_=Integer)
_PLANS = select(Plan.id, Plan.task, Plan.status).order_by(Plan.id)
_REVEALING_TASKS = [name for name, task in TASKS.items() if task.reveals]
# The rater has been shown what the systems retrieved for this slot's prompt.
_WAS_UNBLINDED = exists().where(
    Block.rater_id == _RATER, Block.prompt_id == Slot.prompt_id, Block.task.in_(_REVEALING_TASKS)
)


def is_new_to_rater(place: type[Place] = Place) -> ColumnElement[bool]:
    """Return the condition that the rater has no place in the same slot as this place."""
    theirs = aliased(Place)
    has_place = exists().where(theirs.slot_id == place.slot_id, theirs.rater_id == _RATER)
    return ~has_place.correlate(place)


def _still_to_rate(blind_tasks: tuple[str, ...]) -> ColumnElement[bool]:
    """Return the condition that the rater holds, or may yet get, a blind block of this prompt."""
    slot = aliased(Slot)
    place = aliased(Place)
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
    """The statements that find a rater's open places in one plan.

    Attributes:
        earliest: Finds the first place that the rater can take now, with its slot.
        ratable_now: Finds the id of such a place whose prompt is not lost.
        ahead: Counts four things: the slots with a place that is free now, their screens, the slots
            with a place that is free or leased, and those places.
    """

    earliest: Select[Place, Slot]
    ratable_now: Select[int]
    ahead: Select[int, int, int, int]


class OpenPlan(NamedTuple):
    """A plan that a rater may work on, with the statements that find its open places."""

    plan_id: int
    task: str
    queries: Queries


@lru_cache(maxsize=256)
def _queries(
    task: str, languages: tuple[str, ...], blind_tasks: tuple[str, ...], any_reveal: bool
) -> Queries:
    """Build the statements for a plan of `task`, for raters with these languages and blind tasks.

    `any_reveal` says whether the study has a plan that shows what systems retrieved. A rater who
    has seen that for a prompt gets no blind block of it. So it is shown to a rater only once they
    have no blind block of that prompt left to rate.
    """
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
    ratable_now = earliest.with_only_columns(Place.id).where(Slot.loss.is_(None))

    not_lost = places.with_only_columns(Slot.id, Slot.size, Place.free_at).where(
        Slot.loss.is_(None)
    )
    counted = not_lost.limit(COUNT_AHEAD).subquery()
    is_free = (func.min(counted.c.free_at) <= NOW).label("free")
    slots = (
        select(counted.c.size, is_free, func.count().label("places"))
        .group_by(counted.c.id, counted.c.size)
        .subquery()
    )
    ahead = select(
        func.count().filter(slots.c.free),
        func.coalesce(func.sum(slots.c.size).filter(slots.c.free), 0),
        func.count(),
        func.coalesce(func.sum(slots.c.places), 0),
    )
    return Queries(earliest, ratable_now, ahead)


def by_plan(session: Session, rater: Rater) -> Iterator[OpenPlan]:
    """Yield each active plan that the rater may work on, in the order that the plans were made."""
    plans = session.connection().execute(_PLANS).all()
    rater_tasks = rater.tasks or list(TASKS)
    blind_tasks = tuple(task for task in rater_tasks if TASKS[task].blind)
    any_reveal = any(task in _REVEALING_TASKS for _, task, _ in plans)
    for plan_id, task, status in plans:
        if status == "active" and task in rater_tasks:
            queries = _queries(task, tuple(rater.languages), blind_tasks, any_reveal)
            yield OpenPlan(plan_id, task, queries)
