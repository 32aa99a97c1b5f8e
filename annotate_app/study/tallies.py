"""Counts of images and judgments that take no longer on a large study than on a small one.

Writers take turns and delete neither, so both get their ids in the order of their commits. A count
is therefore a stored tally plus the rows with a higher id, and is exact however old the tally is.
Two changes escape that rule. An import can replace images and drop judges' scores, so it calls
`recount`. Judges' scores have no id, so whatever else adds some calls `note_judged`.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import ColumnElement, delete, exists, func, insert, literal_column, select, update
from sqlalchemy.orm import Mapped, Session, aliased

from annotate_app.db.engine import refresh_statistics
from annotate_app.db.models import Image, Judge, JudgeScore, Judgment, RaterTally, SystemTally


@dataclass
class OfSystem:
    images: int = 0
    judged: int = 0
    rated: int = 0
    newest_image: int = 0


@dataclass
class OfRater:
    on_page: int = 0
    imported: int = 0
    seconds: float = 0.0
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    newest_judgment: int = 0


def _judgments_tallied(session: Session) -> int:
    return session.scalar(select(func.max(RaterTally.newest_judgment))) or 0


def _images_tallied(session: Session) -> int:
    return session.scalar(select(func.max(SystemTally.newest_image))) or 0


def _unindexed(column: Mapped[int]) -> ColumnElement[int]:
    """To group by. SQLite would else read every row in its index's order, not the newest alone."""
    return column + literal_column("0")


def _is_judged() -> ColumnElement[bool]:
    """Naming the judges lets this use the scores' primary key, which starts with the judge."""
    return exists().where(
        JudgeScore.judge_id.in_(select(Judge.id)), JudgeScore.image_id == Image.id
    )


def of_systems(session: Session) -> dict[int, OfSystem]:
    """By system id."""
    found: dict[int, OfSystem] = defaultdict(OfSystem)
    for system_id, *counts in session.execute(select(SystemTally.__table__)):
        found[system_id] = OfSystem(*counts)

    system = _unindexed(Image.system_id)
    added = select(system, func.count(Image.file_sha256), func.max(Image.id))
    added = added.where(Image.id > _images_tallied(session))
    for system_id, images, newest in session.execute(added.group_by(system)):
        found[system_id].images += images
        found[system_id].newest_image = newest

    _add_rated(session, found, _judgments_tallied(session))
    return found


def _add_rated(session: Session, found: dict[int, OfSystem], tallied: int) -> None:
    system, earlier = _unindexed(Image.system_id), aliased(Judgment)
    scored = select(Judgment.image_id).where(Judgment.id > tallied, Judgment.task == "score")
    before = exists().where(
        earlier.image_id == Image.id, earlier.task == "score", earlier.id <= tallied
    )
    rated = select(system, func.count()).where(Image.id.in_(scored), ~before)
    for system_id, images in session.execute(rated.group_by(system)):
        found[system_id].rated += images


def _count_images(session: Session, found: dict[int, OfSystem]) -> None:
    query = select(
        Image.system_id,
        func.count(Image.file_sha256),
        func.count().filter(_is_judged()),
        func.max(Image.id),
    )
    for system_id, *counts in session.execute(query.group_by(Image.system_id)):
        own = found[system_id]
        own.images, own.judged, own.newest_image = counts


def of_raters(session: Session) -> dict[int, OfRater]:
    """By rater id."""
    found: dict[int, OfRater] = defaultdict(OfRater)
    for rater_id, *counts in session.execute(select(RaterTally.__table__)):
        found[rater_id] = OfRater(*counts)
    _add_work(session, found, _judgments_tallied(session))
    return found


def _add_work(session: Session, found: dict[int, OfRater], tallied: int) -> None:
    """A correction adds time and no rating; a copy for an identical image, neither."""
    rater = _unindexed(Judgment.rater_id)
    shown, on_page = Judgment.same_as_id.is_(None), Judgment.item_id.is_not(None)
    first = shown & (Judgment.revision == 1)
    added = select(
        rater,
        func.count().filter(first, on_page),
        func.count().filter(first, ~on_page),
        func.sum(Judgment.seconds).filter(shown, on_page),
        func.min(Judgment.created_at).filter(on_page),
        func.max(Judgment.created_at).filter(on_page),
        func.max(Judgment.id),
    ).where(Judgment.id > tallied)
    for rater_id, here, imported, seconds, start, end, newest in session.execute(
        added.group_by(rater)
    ):
        own = found[rater_id]
        own.on_page += here
        own.imported += imported
        own.seconds += seconds or 0
        own.first_seen = min(filter(None, (own.first_seen, start)), default=None)
        own.last_seen = max(filter(None, (own.last_seen, end)), default=None)
        own.newest_judgment = newest


def _store(session: Session, systems: dict[int, OfSystem]) -> None:
    """Both tables at once, since the raters' rows say which judgments the systems' rows count."""
    tables = {
        SystemTally: [{"system_id": id_, **vars(own)} for id_, own in systems.items()],
        RaterTally: [{"rater_id": id_, **vars(own)} for id_, own in of_raters(session).items()],
    }
    for table, rows in tables.items():
        session.connection().execute(delete(table))
        if rows:
            session.connection().execute(insert(table), rows)


def are_behind(session: Session) -> bool:
    newer = exists().where(Judgment.id > _judgments_tallied(session))
    newer_image = exists().where(Image.id > _images_tallied(session))
    return bool(session.scalar(select(newer | newer_image)))


def catch_up(session: Session) -> None:
    """Changes no count. It only leaves readers fewer rows to add."""
    _store(session, of_systems(session))


def recount(session: Session) -> None:
    """Count afresh the images that have a file, and those that are judged."""
    refresh_statistics(session, *(t.__tablename__ for t in (Image, Judge, JudgeScore, Judgment)))
    systems = of_systems(session)
    _count_images(session, systems)
    _store(session, systems)


def rebuild(session: Session) -> None:
    """Count everything afresh, trusting no stored tally."""
    for table in (SystemTally, RaterTally):
        session.connection().execute(delete(table))
    recount(session)


def _agree(one: OfRater, other: OfRater) -> bool:
    """Seconds summed in another order can differ in their last digits."""
    return math.isclose(one.seconds, other.seconds) and replace(one, seconds=other.seconds) == other


def are_right(session: Session) -> bool:
    """Whether reading every image and judgment gives the same counts."""
    systems: dict[int, OfSystem] = defaultdict(OfSystem)
    raters: dict[int, OfRater] = defaultdict(OfRater)
    _add_rated(session, systems, 0)
    _count_images(session, systems)
    _add_work(session, raters, 0)
    stored = of_raters(session)
    return of_systems(session) == systems and all(
        _agree(stored[id_], raters[id_]) for id_ in {*stored, *raters}
    )


def note_judged(session: Session, image_id: int) -> None:
    """Call before storing a judge's scores of the image, in the same transaction."""
    system_id = session.scalar(select(Image.system_id).where(Image.id == image_id, ~_is_judged()))
    if system_id is not None:
        if image_id > _images_tallied(session):
            catch_up(session)  # its system may have no row yet
        one_more = update(SystemTally).values(judged=SystemTally.judged + 1)
        session.connection().execute(one_more.filter_by(system_id=system_id))
