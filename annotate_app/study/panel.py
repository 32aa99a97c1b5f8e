"""What the report is told about the raters and the owner's decisions on them."""

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.evidence import RaterFacts, pseudonym
from annotate_app.study import checks
from annotate_app.study.exclusion import freed_by
from annotate_app.study.folder import Study
from db.models import Adjudication, Event, Judgment, Rater


def rater_facts(study: Study, session: Session) -> dict[str, RaterFacts]:
    """Of everyone who has answered anything. A pseudonym's number never changes."""
    graded = {use: checks.against_gold(study, session, use) for use in ("qualification", "gold")}
    graded["repeat"] = checks.against_themselves(study, session)
    exclusions = select(Event.rater_id, Event.details).filter_by(kind="excluded").order_by(Event.id)
    reasons = {rater_id: details["reason"] for rater_id, details in session.execute(exclusions)}
    has_rated = exists().where(Judgment.rater_id == Rater.id)
    return {
        rater.name: RaterFacts(
            pseudonym(number, rater.simulated),
            rater.simulated,
            reasons[rater.id] if rater.excluded else None,
            {use: own[rater.id] for use, own in graded.items() if rater.id in own},
        )
        for number, (rater, active) in enumerate(
            session.execute(select(Rater, has_rated).order_by(Rater.id)), 1
        )
        if active
    }


def freed_blocks(session: Session) -> list[tuple[int, int]]:
    excluded = session.scalars(select(Rater).where(Rater.excluded)).all()
    return [freed for rater in excluded for freed in freed_by(session, rater)]


def adjudication_counts(session: Session) -> dict[str, int]:
    settled = session.execute(select(Adjudication.image_id, Adjudication.criterion_id).distinct())
    is_row = [criterion_id is not None for _, criterion_id in settled]
    return {"rows": sum(is_row), "flags": len(is_row) - sum(is_row)}
