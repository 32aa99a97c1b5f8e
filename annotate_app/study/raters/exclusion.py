"""Excluding a rater, and taking that back. Both are recorded, and no judgment is touched."""

from typing import NamedTuple

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Event, Place, Plan, Rater
from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import audit_plan
from annotate_app.study.plans import looks
from annotate_app.study.raters.invites import find_rater
from annotate_app.study.rating import qualification
from annotate_app.study.rating.assignment import free_places


class FreedBlock(NamedTuple):
    """A finished block that lost its place in a slot when its rater was excluded."""

    slot_id: int
    block_id: int


def freed_by(session: Session, rater: Rater) -> list[FreedBlock]:
    """Return the finished blocks that lost their places in the rater's latest exclusion."""
    exclusions = select(Event.details).filter_by(kind="excluded", rater_id=rater.id)
    details = session.scalar(exclusions.order_by(Event.id.desc()).limit(1))
    if not details:
        return []
    return [FreedBlock(slot_id, block_id) for slot_id, block_id in details["freed"]]


def exclude(study: StudyFolder, name: str, reason: str) -> int:
    """Exclude a rater and free their places. Return how many finished blocks now go to others."""
    if not reason.strip():
        raise AnnotateError("Give the reason for the exclusion. It goes into the report.")
    with study.db.write() as session:
        rater = find_rater(session, name)
        if rater.excluded:
            raise AnnotateError(f"{name!r} is already excluded.")
        if plan := audit_plan(session):
            looks.keep_reached(session, plan)
        rater.excluded = True
        theirs = Place.rater_id == rater.id
        finished = select(Place.slot_id, Place.block_id).join(Block, Place.block_id == Block.id)
        finished = finished.where(theirs, Block.completed_at.is_not(None))
        freed = [[slot_id, block_id] for slot_id, block_id in session.execute(finished)]
        free_places(session, theirs, Place.plan_id.in_(select(Plan.id).filter_by(status="active")))
        # Their places in plans that have ended are emptied too, but are offered to nobody.
        session.execute(update(Place).where(theirs).values(rater_id=None, block_id=None))
        session.add(
            Event(
                kind="excluded",
                rater_id=rater.id,
                details={"reason": reason.strip(), "freed": freed},
            )
        )
        return len(freed)


def include(study: StudyFolder, name: str, reason: str = "") -> int:
    """Undo an exclusion, or admit a rater who did not qualify.

    Returns the number of blocks that count again. A block whose place another rater has taken
    since stays out of gains.
    """
    with study.db.write() as session:
        rater = find_rater(session, name)
        restored = 0
        if rater.excluded:
            rater.excluded = False
            for slot_id, block_id in freed_by(session, rater):
                empty_places = select(Place).filter_by(slot_id=slot_id, block_id=None)
                if place := session.scalar(empty_places.limit(1)):
                    place.rater_id = rater.id
                    place.block_id = block_id
                    place.free_at = None
                    restored += 1
        elif qualification.store(study, session, rater).state == "failed":
            rater.admitted = True
        else:
            raise AnnotateError(f"{name!r} is neither excluded nor has failed to qualify.")
        session.add(Event(kind="included", rater_id=rater.id, details={"reason": reason.strip()}))
        return restored
