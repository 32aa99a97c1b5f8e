"""Ratings that people made elsewhere."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import select

from annotate_app.db.models import Answer, Event, Judgment, Rater, utcnow
from annotate_app.db.queries import is_latest
from annotate_app.errors import listing
from annotate_app.formats.score_checks import check_range, distinct, shown
from annotate_app.protocol import OVERALL
from annotate_app.records import ScoreRecord
from annotate_app.study.importing.context import Context
from annotate_app.study.importing.scores import Matched, Rows

_Answers = dict[str, tuple[int, str, float | None]]  # by criterion key: its id, state and value


@dataclass
class _Stored:
    sitting: str
    revision: int
    on_page: bool
    answers: _Answers = field(default_factory=dict)


def _check_scale(context: Context, record: ScoreRecord) -> None:
    scale = context.protocol.scale
    remedy = "Correct it, or start the study with a protocol of that scale (init --protocol)."
    if record.scale not in (None, (scale.low, scale.high)):
        raise record.origin.error(
            f"this rating's scale is not the protocol's, {scale.low:g} to {scale.high:g}. {remedy}"
        )
    check_range(record, (scale.low, scale.high), remedy)
    if record.value is None or record.criterion == OVERALL or scale.has_point(record.value):
        return
    raise record.origin.error(
        f"the score {record.value:g} is off the scale, whose steps are {scale.step:g}. {remedy}"
    )


def _check_exclusions(
    context: Context, records: Sequence[ScoreRecord], known: dict[str, Rater]
) -> None:
    """A study excludes whole raters, and a table never overrules its owner on one that it knows."""
    marked: dict[str, bool] = {}
    for record in records:
        if marked.setdefault(record.rater, record.sitting.excluded) != record.sitting.excluded:
            raise record.origin.error(
                f"{record.rater!r} is marked as excluded on only some lines, and a study excludes "
                "whole raters. Mark them all, or remove the lines that should not count."
            )
    if counted := [
        name for name, rater in known.items() if marked.get(name) and not rater.excluded
    ]:
        context.summary.notes.append(
            f"Raters that the table marks as excluded still count here: {listing(counted)}. "
            "Leave one out with: annotate-app exclude STUDY NAME"
        )


def _rater_ids(context: Context, records: Sequence[ScoreRecord]) -> dict[str, int]:
    raters = {rater.name: rater for rater in context.session.scalars(select(Rater))}
    _check_exclusions(context, records, raters)
    for record in records:
        if record.rater not in raters:
            raters[record.rater] = Rater(name=record.rater, simulated=record.sitting.simulated)
            context.session.add(raters[record.rater])
            context.summary.added["raters"] += 1
            if record.sitting.excluded:
                raters[record.rater].excluded = True
                context.session.flush()
                details = {"reason": "Marked as excluded in an imported table.", "freed": []}
                context.session.add(
                    Event(kind="excluded", rater_id=raters[record.rater].id, details=details)
                )
        elif record.sitting.simulated and not raters[record.rater].simulated:
            raise record.origin.error(
                f"{record.rater!r} is simulated here and a person elsewhere. Rename one."
            )
    context.session.flush()
    return {name: rater.id for name, rater in raters.items()}


def _stored(context: Context, rows: Rows) -> dict[tuple[int, int | None], dict[int, _Stored]]:
    """The latest judgments of each rater and image, oldest first."""
    query = (
        select(Judgment.id, Judgment.rater_id, Judgment.image_id, Judgment.sitting)
        .add_columns(Judgment.revision, Judgment.item_id)
        .add_columns(Answer.criterion_id, Answer.state, Answer.value)
        .outerjoin(Answer)
        .where(Judgment.task == "score", is_latest())
        .order_by(Judgment.id)
    )
    found: dict[tuple[int, int | None], dict[int, _Stored]] = defaultdict(dict)
    for id_, rater, image, sitting, revision, item, row, state, value in context.session.execute(
        query
    ):
        stored = found[rater, image].setdefault(id_, _Stored(sitting, revision, item is not None))
        if row is not None:
            stored.answers[rows.key_of[row]] = row, state, value
    return found


def _revise(
    context: Context, old: _Stored | None, records: dict[int | None, ScoreRecord], rows: Rows
) -> _Answers | None:
    """The answers of the next revision, or None if the study already holds these."""
    answers = dict(old.answers) if old else {}
    for row, record in records.items():
        if row is None:
            continue
        before = answers.get(rows.key_of[row])
        if before and before[1:] == (record.state, record.value):
            continue
        if old and (old.on_page or (before and not context.rules.update)):
            remedy = (
                "Only they can correct it, on the rating page."
                if old.on_page
                else "Restore it, or pass --update to record a correction."
            )
            raise record.origin.error(
                f"{record.rater!r} has already rated {record.image}, with {record.criterion} "
                f"{shown(*before[1:]) if before else 'not scored'}, not "
                f"{shown(record.state, record.value)}. {remedy}"
            )
        answers[rows.key_of[row]] = row, record.state, record.value
    return None if old and answers == old.answers else answers


def import_ratings(context: Context, matched: Sequence[Matched], rows: Rows) -> None:
    human = [entry for entry in matched if entry[0].kind == "human"]
    if not human:
        return
    for record, _, _ in human:
        _check_scale(context, record)
    rater_ids = _rater_ids(context, [record for record, _, _ in human])
    incoming: dict[tuple[int, int, str], dict[int | None, ScoreRecord]] = defaultdict(dict)
    keyed = (((rater_ids[r.rater], image, r.sitting.block, row), r) for r, image, row in human)
    for (rater_id, image_id, block, row), record in distinct(keyed).items():
        incoming[rater_id, image_id, block][row] = record

    stored, now = _stored(context, rows), utcnow()
    judgments: list[dict[str, Any]] = []
    answers_of: dict[str, _Answers] = {}
    for (rater_id, image_id, block), records in incoming.items():
        earlier = stored.get((rater_id, image_id), {}).values()
        old = next((s for s in reversed(earlier) if not block or s.sitting == block), None)
        answers = _revise(context, old, records, rows)
        if answers is None:
            context.summary.present["ratings"] += 1
            continue
        (context.summary.changed if old else context.summary.added)["ratings"] += 1
        sittings = [record.sitting for record in records.values()]
        first = sittings[0]
        answers_of[uid := uuid.uuid4().hex] = answers
        judgments.append(
            {
                "uid": uid,
                "task": "score",
                "rater_id": rater_id,
                "image_id": image_id,
                "same_as_id": context.images[first.same_as][0] if first.same_as else None,
                "sitting": old.sitting if old else block,
                "revision": old.revision + 1 if old else 1,
                "partial": first.partial,
                "comment": "\n".join(dict.fromkeys(s.comment for s in sittings if s.comment)),
                "flag": next((s.flag for s in sittings if s.flag), ""),
                "seconds": first.seconds,
                "created_at": first.rated_at or now,
            }
        )
    context.insert(Judgment, judgments)
    newest = select(Judgment.uid, Judgment.id).order_by(Judgment.id.desc()).limit(len(judgments))
    context.insert(
        Answer,
        [
            {"judgment_id": id_, "criterion_id": row, "state": state, "value": value}
            for uid, id_ in reversed(context.session.execute(newest).all())
            for row, state, value in answers_of[uid].values()
        ],
    )
