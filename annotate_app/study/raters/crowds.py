"""Crowds, whose workers all join by one open link, and raters' consent."""

import re
import secrets
from dataclasses import dataclass

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import Crowd, Event, Rater, utcnow
from annotate_app.db.queries import has_link
from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters.invites import digest, issue
from annotate_app.study.rating.assignment import work_ahead


class TurnedAway(Exception):
    """A refusal to let a worker in. Its two arguments are a title and a text for the worker."""


@dataclass(frozen=True)
class Admission:
    """The result of opening a crowd's link: a token, or a consent text to agree to first."""

    token: str | None  # None until a new worker agrees
    consent: str = ""


def open_crowd(
    study: StudyFolder,
    places: int,
    code: str | None,
    consent: str,
    quota: int | None,
    languages: list[str],
) -> tuple[str, str]:
    """Make an open link for up to `places` workers, and return its token and completion code.

    `quota` limits the blocks of each worker. If no `code` is given, a random one is made.
    """
    if places < 1 or (quota is not None and quota < 1):
        raise AnnotateError("--places and --prompts-each must be at least 1.")
    token = secrets.token_hex(16)
    code = code or secrets.token_hex(4).upper()
    with study.db.write() as session:
        session.add(
            Crowd(
                token_hash=digest(token),
                code=code,
                places=places,
                quota=quota,
                consent=consent,
                languages=languages,
            )
        )
    return token, code


def close_crowds(study: StudyFolder) -> None:
    """Admit nobody new. Workers who have a place can still return to it."""
    with study.db.write() as session:
        session.execute(update(Crowd).values(closed=True))


def _agree(session: Session, rater_id: int, text: str) -> None:
    """Record that a rater agreed to a consent text, unless the text is empty."""
    if text:
        session.add(Event(kind="consented", rater_id=rater_id, details={"text": text}))


def needs_consent(study: StudyFolder, rater_id: int) -> bool:
    """Say whether the study has a consent text and the rater has not yet consented."""
    given = exists().where(Event.kind == "consented", Event.rater_id == rater_id)
    with study.db.read() as session:
        return bool(study.settings.consent) and not session.scalar(select(given))


def record_consent(study: StudyFolder, rater_id: int) -> None:
    """Record that the rater agreed to the study's consent text."""
    with study.db.write() as session:
        _agree(session, rater_id, study.settings.consent)


def admit(study: StudyFolder, token: str, worker: str, *, agreed: bool) -> Admission:
    """Let in a worker who opened a crowd's link, or raise `TurnedAway`.

    A returning worker continues. A new one takes a place in the crowd only by agreeing: until then
    nothing is stored, and the result holds the consent text and no token.
    """
    with study.db.write() as session:
        crowd = session.scalar(select(Crowd).filter_by(token_hash=digest(token)))
        if crowd is None:
            raise TurnedAway("This link is not valid", "Please open the study again from Prolific.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", worker):
            raise TurnedAway(
                "Your Prolific ID is missing",
                "Please open the study from Prolific, which adds it to the link.",
            )
        if rater := session.scalar(select(Rater).filter_by(worker=worker)):
            if not session.scalar(select(has_link(rater.id))):
                raise TurnedAway("Your access has ended", "Please message the study's owner.")
            return Admission(issue(session, rater.id))

        taken = session.scalar(select(func.count()).where(Rater.crowd_id == crowd.id)) or 0
        name = f"prolific-{worker}"
        if session.scalar(select(exists().where(Rater.name == name))):  # from imported ratings
            name += f"-{crowd.id}"
        # Added now, to see if there is work for them. This is rolled back unless they join.
        rater = Rater(name=name, worker=worker, crowd_id=crowd.id, languages=crowd.languages)
        session.add(rater)
        session.flush()
        if (
            crowd.closed
            or taken >= crowd.places
            or not work_ahead(study, session, rater.id, utcnow()).items
        ):
            raise TurnedAway(
                "This study is full", "Thank you for your interest. Please return it on Prolific."
            )
        consent = crowd.consent or study.settings.consent
        if not agreed:
            session.rollback()
            return Admission(None, consent)
        _agree(session, rater.id, consent)
        return Admission(issue(session, rater.id))
