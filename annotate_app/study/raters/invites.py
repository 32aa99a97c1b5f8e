"""Links for raters and the owner. Only a token's hash is stored."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from annotate_app.db.models import Invite, Place, Rater, utcnow
from annotate_app.errors import AnnotateError, suggest
from annotate_app.study.folder import StudyFolder
from annotate_app.study.rating.assignment import free_places
from annotate_app.study.tasks import task_named

_MAX_NAME = 100
_HOLDER = select(Invite.rater_id).filter_by(token_hash=bindparam("digest"), revoked_at=None)


@dataclass(frozen=True)
class Visitor:
    """Whom a token belongs to. The owner has no rater id."""

    rater_id: int | None


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(session: Session, rater_id: int | None) -> str:
    token = secrets.token_hex(16)  # letters and digits only, which mail clients keep in one link
    session.add(Invite(rater_id=rater_id, token_hash=digest(token)))
    return token


def check_base_url(base_url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", base_url):
        raise AnnotateError(f"The base URL {base_url!r} should look like https://example.org/rate.")
    return base_url.rstrip("/")


def link(base_url: str, token: str) -> str:
    return f"{check_base_url(base_url)}/join/{token}"


def invite(
    study: StudyFolder,
    names: Sequence[str],
    *,
    simulated: bool = False,
    languages: list[str] | None = None,
    tasks: list[str] | None = None,
) -> dict[str, str]:
    """A new token for each name. A rater's earlier links keep working until revoked."""
    tokens = {}
    for task in tasks or ():
        task_named(task)
    with study.db.write() as session:
        for name in dict.fromkeys(" ".join(name.split()) for name in names):
            if not 0 < len(name) <= _MAX_NAME or not name.isprintable():
                raise AnnotateError(
                    f"A rater's name has 1 to {_MAX_NAME} characters, not {name!r}."
                )
            rater = session.scalar(select(Rater).filter_by(name=name))
            if rater is None:
                session.add(rater := Rater(name=name, simulated=simulated))
                session.flush()
            elif rater.simulated != simulated:
                kind = "a simulated rater" if rater.simulated else "a person"
                raise AnnotateError(f"{name!r} is {kind} in this study. Choose another name.")
            if languages is not None:
                rater.languages = languages
            if tasks is not None:
                rater.tasks = tasks
            tokens[name] = issue(session, rater.id)
    return tokens


def _revoke(session: Session, rater_id: int | None) -> None:
    live = update(Invite).filter_by(rater_id=rater_id, revoked_at=None)
    session.execute(live.values(revoked_at=utcnow()))


def invite_owner(study: StudyFolder) -> str:
    """Earlier ones keep working, so that a restart or a second server logs nobody out."""
    with study.db.write() as session:
        return issue(session, None)


def revoke_owner(study: StudyFolder) -> None:
    with study.db.write() as session:
        _revoke(session, None)


def find_rater(session: Session, name: str) -> Rater:
    if rater := session.scalar(select(Rater).filter_by(name=name)):
        return rater
    known = session.scalars(select(Rater.name))
    raise AnnotateError(f"There is no rater {name!r}. {suggest(name, known)}")


def revoke(study: StudyFolder, names: Sequence[str]) -> None:
    """End these raters' links and free their unfinished blocks. Their ratings stay."""
    with study.db.write() as session:
        for name in names:
            rater = find_rater(session, name)
            _revoke(session, rater.id)
            free_places(session, Place.rater_id == rater.id, Place.free_at.is_not(None))


def identify(study: StudyFolder, token: str, session: Session | None = None) -> Visitor | None:
    with nullcontext(session.connection()) if session else study.db.engine.connect() as connection:
        found = connection.execute(_HOLDER, {"digest": digest(token)}).first()
    return None if found is None else Visitor(found.rater_id)
