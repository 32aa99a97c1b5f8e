"""A worker's stay in a crowd: which submission it is on their platform, and whether it is over.

A worker is one rater however many crowds they join, so that they never rate a prompt twice. They
work for one crowd at a time, which is `Rater.crowd_id`. Each change to a stay is an event that
holds the whole stay.

The statements run for every block of a worker, so they are built once.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Crowd, Event, Judgment, Place, Rater

_EVENT = "crowd_stay"
_ALL_EVENTS = select(Event.rater_id, Event.details).filter_by(kind=_EVENT).order_by(Event.id)
_THEIR_EVENTS = _ALL_EVENTS.where(Event.rater_id == bindparam("rater"))
_PLACES_TAKEN = select(func.count()).where(Place.rater_id == bindparam("rater"))
_QUOTA_AND_PLACES_TAKEN = select(Crowd.quota, _PLACES_TAKEN.scalar_subquery()).where(
    Crowd.id == bindparam("crowd")
)
_SCREENS_RATED = select(func.count(Judgment.item_id.distinct())).where(
    Judgment.rater_id == bindparam("rater")
)


@dataclass(frozen=True)
class Stay:
    """One worker's time in one crowd."""

    crowd_id: int
    study_id: str = ""  # the study's id on the worker's platform
    session_id: str = ""  # the id of the worker's submission there
    finished: bool = False  # they have earned the completion code, and get no more work here
    blocks: int = 0  # what they had finished here when they last moved to another crowd
    screens: int = 0  # what they had rated here by then


def store(session: Session, rater_id: int, stay: Stay) -> None:
    """Record a new stay, or a change to one."""
    session.add(Event(kind=_EVENT, rater_id=rater_id, details=asdict(stay)))
    session.flush()


def stays_of(session: Session, rater: Rater) -> dict[int, Stay]:
    """Return a worker's stays by crowd id. One who joined under an earlier release has no event."""
    stays = {}
    for event in session.connection().execute(_THEIR_EVENTS, {"rater": rater.id}):
        stay = Stay(**event.details)
        stays[stay.crowd_id] = stay
    if rater.crowd_id and rater.crowd_id not in stays:
        stays[rater.crowd_id] = Stay(rater.crowd_id)
    return stays


def recorded_stays(session: Session) -> dict[int, dict[int, Stay]]:
    """Return every stay that has an event, as {rater id: {crowd id: stay}}."""
    stays: dict[int, dict[int, Stay]] = defaultdict(dict)
    for event in session.connection().execute(_ALL_EVENTS):
        stay = Stay(**event.details)
        stays[event.rater_id][stay.crowd_id] = stay
    return stays


def stays_in(session: Session, crowd_id: int) -> dict[int, Stay]:
    """Return the stay of everyone who has ever joined a crowd, by rater id."""
    members = session.scalars(select(Rater.id).filter_by(crowd_id=crowd_id))
    stays = {rater_id: Stay(crowd_id) for rater_id in members}
    for rater_id, their_stays in recorded_stays(session).items():
        if crowd_id in their_stays:
            stays[rater_id] = their_stays[crowd_id]
    return stays


def _split(session: Session, rater: Rater) -> tuple[Stay, list[Stay]]:
    """Return a worker's stay in their present crowd, and their other stays."""
    assert rater.crowd_id is not None
    stays = stays_of(session, rater)
    present = stays.pop(rater.crowd_id)
    return present, list(stays.values())


def present_stay(session: Session, rater: Rater) -> Stay:
    """Return a worker's stay in their present crowd, with its blocks and screens counted now."""
    present, others = _split(session, rater)
    blocks = session.scalar(_PLACES_TAKEN, {"rater": rater.id}) or 0
    screens = session.scalar(_SCREENS_RATED, {"rater": rater.id}) or 0
    return replace(
        present,
        blocks=max(0, blocks - sum(stay.blocks for stay in others)),
        screens=screens - sum(stay.screens for stay in others),
    )


def quota_left(session: Session, rater: Rater) -> int | None:
    """Return how many more blocks a crowd worker may take, or None if the rater has no limit."""
    if rater.crowd_id is None:
        return None
    present, others = _split(session, rater)
    if present.finished:
        return 0
    parameters = {"crowd": rater.crowd_id, "rater": rater.id}
    quota, taken = session.connection().execute(_QUOTA_AND_PLACES_TAKEN, parameters).one()
    if not quota:
        return None
    taken_here = max(0, taken - sum(stay.blocks for stay in others))
    return max(0, int(quota - taken_here))


def finish(session: Session, rater: Rater) -> None:
    """Record that a worker has earned the code, so that work which turns up later cannot hide it."""
    stay = present_stay(session, rater)
    if not stay.finished:
        store(session, rater.id, replace(stay, finished=True))
