"""Crowds, whose workers all join by one open link."""

import re
import secrets
from dataclasses import dataclass

from sqlalchemy import exists, func, select, update

from annotate_app.db.models import Crowd, Rater, utcnow
from annotate_app.db.queries import has_link
from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import consent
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
    consent_text: str,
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
                consent=consent_text,
                languages=languages,
            )
        )
    return token, code


def close_crowds(study: StudyFolder) -> None:
    """Admit nobody new. Workers who have a place can still return to it."""
    with study.db.write() as session:
        session.execute(update(Crowd).values(closed=True))


def admit(
    study: StudyFolder,
    token: str,
    worker: str,
    study_consent: consent.Consent,
    *,
    agreed: bool,
    shown_version: str | None = None,
) -> Admission:
    """Let in a worker who opened a crowd's link, or raise `TurnedAway`.

    A returning worker continues. A new one takes a place in the crowd only by agreeing: until then
    nothing is stored, and the result holds the consent text and no token. The same goes for a
    worker who agreed to `shown_version`, if the text has changed since.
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
        text = crowd.consent or study_consent.text()
        if not (agreed and consent.was_shown(text, shown_version)):
            session.rollback()
            return Admission(None, text)
        consent.record(session, rater.id, text)
        return Admission(issue(session, rater.id))
