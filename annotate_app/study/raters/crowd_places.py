"""Which workers have a place in a crowd.

A platform gives a returned or timed-out place to someone new, and does not tell us. So a worker who
has not finished keeps their place only while they show signs of working.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import bindparam, exists, func, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Crowd, Invite, Judgment, Place, Rater
from annotate_app.db.queries import has_link
from annotate_app.study.folder import StudyFolder
from annotate_app.study.rating import assignment, crowd_stays

TIME_TO_START = timedelta(minutes=10)  # how long a place is kept for a worker who has rated nothing

# Opening the crowd's link makes an invite, so the newest one says when the worker last came.
_LAST_ARRIVAL = select(func.max(Invite.created_at)).where(Invite.rater_id == Rater.id)
_LAST_RATING = select(func.max(Judgment.created_at)).where(Judgment.rater_id == Rater.id)
_LAST_SIGNS = (
    select(_LAST_ARRIVAL.scalar_subquery(), _LAST_RATING.scalar_subquery())
    .select_from(Rater)
    .where(Rater.id == bindparam("rater"))
)


@dataclass
class Places:
    """The ids of the raters who have joined a crowd, by what became of their place."""

    finished: set[int] = field(default_factory=set)
    working: set[int] = field(default_factory=set)
    freed: set[int] = field(default_factory=set)

    @property
    def taken(self) -> int:
        """Count the places that a newcomer cannot have."""
        return len(self.finished) + len(self.working)


def is_kept(session: Session, rater_id: int, now: datetime) -> bool:
    """Say whether a worker with a link came or rated so recently that their place is kept."""
    last_arrival, last_rating = session.execute(_LAST_SIGNS, {"rater": rater_id}).one()
    if last_rating is None:
        return now < last_arrival + TIME_TO_START
    return now < max(last_arrival, last_rating) + assignment.LEASE


def places_of(study: StudyFolder, session: Session, crowd: Crowd, now: datetime) -> Places:
    """Sort a crowd's workers into those who finished, those at work and those whose place is free.

    A place is free if its worker went quiet, moved to another crowd, did not qualify, was excluded
    or had their link revoked.
    """
    stays = crowd_stays.stays_in(session, crowd.id)
    recorded_as_finished = {rater_id for rater_id, stay in stays.items() if stay.finished}
    excluded = set(session.scalars(select(Rater.id).where(Rater.excluded)))
    places = Places(finished=recorded_as_finished - excluded)

    with_events = crowd_stays.recorded_stays(session).keys()
    members = select(Rater.id).where(Rater.crowd_id == crowd.id, has_link(Rater.id))
    for rater_id in set(session.scalars(members)) - excluded - recorded_as_finished:
        last_screen = assignment.work_ahead(study, session, rater_id, now).last_screen
        outcome = last_screen["outcome"] if last_screen else None
        # An earlier release recorded no finish, so for its workers having no work left must do.
        if outcome == "completed" and rater_id not in with_events:
            places.finished.add(rater_id)
        elif outcome != "screened_out" and is_kept(session, rater_id, now):
            places.working.add(rater_id)
    places.freed = stays.keys() - places.finished - places.working
    return places


def free_blocks_never_begun(session: Session, now: datetime) -> None:
    """Free the blocks of workers who left without rating, so that those who replace them have work."""
    never_began = select(Rater.id).where(
        Rater.crowd_id.is_not(None),
        ~exists().where(Judgment.rater_id == Rater.id),
        _LAST_ARRIVAL.scalar_subquery() <= now - TIME_TO_START,
    )
    assignment.free_places(session, Place.rater_id.in_(never_began), Place.free_at.is_not(None))
