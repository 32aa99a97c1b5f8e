"""Excluding a rater, and taking that back. Both are recorded, and no judgment is touched."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Event, Place, Plan, Rater
from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters.invites import find_rater
from annotate_app.study.rating import quality_checks
from annotate_app.study.rating.assignment import free_places


def freed_by(session: Session, rater: Rater) -> list[tuple[int, int]]:
    """The slot and block of each finished place that the rater's latest exclusion freed."""
    latest = select(Event.details).filter_by(kind="excluded", rater_id=rater.id)
    details = session.scalar(latest.order_by(Event.id.desc()).limit(1))
    return [(slot, block) for slot, block in details["freed"]] if details else []


def exclude(study: StudyFolder, name: str, reason: str) -> int:
    """Returns the number of finished blocks that now go to others."""
    if not reason.strip():
        raise AnnotateError("Give the reason for the exclusion. It goes into the report.")
    with study.db.write() as session:
        rater = find_rater(session, name)
        if rater.excluded:
            raise AnnotateError(f"{name!r} is already excluded.")
        rater.excluded, theirs = True, Place.rater_id == rater.id
        finished = select(Place.slot_id, Place.block_id).join(Block, Place.block_id == Block.id)
        freed = [
            list(row)
            for row in session.execute(finished.where(theirs, Block.completed_at.is_not(None)))
        ]
        free_places(session, theirs, Place.plan_id.in_(select(Plan.id).filter_by(status="active")))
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
    """Undo an exclusion, or admit a rater who did not qualify. Returns the blocks that count again.

    A block whose place another rater has taken since stays out of gains.
    """
    with study.db.write() as session:
        rater, restored = find_rater(session, name), 0
        if rater.excluded:
            rater.excluded = False
            for slot_id, block_id in freed_by(session, rater):
                if place := session.scalar(
                    select(Place).filter_by(slot_id=slot_id, block_id=None).limit(1)
                ):
                    place.rater_id, place.block_id, place.free_at = rater.id, block_id, None
                    restored += 1
        elif quality_checks.has_failed(study, session, rater):
            rater.admitted = True
        else:
            raise AnnotateError(f"{name!r} is neither excluded nor has failed to qualify.")
        session.add(Event(kind="included", rater_id=rater.id, details={"reason": reason.strip()}))
        return restored
