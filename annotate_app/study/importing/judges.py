"""Judges' scores and failures."""

import math
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import delete, exists, select

from annotate_app.db.models import Judge, JudgeFailure, JudgeScore
from annotate_app.formats.score_checks import check_range, distinct, shown
from annotate_app.records import FailureRecord, Range, ScoreRecord
from annotate_app.study.importing.context import Context
from annotate_app.study.importing.scores import Matched, Rows


def _scale_of(judge: Judge) -> Range:
    if judge.low is None or judge.high is None:
        return -math.inf, math.inf
    return judge.low, judge.high


def _judge(context: Context, name: str, records: Sequence[ScoreRecord] = ()) -> Judge:
    """The judge of that name. Its first scores settle its scale."""
    session, protocol = context.session, context.protocol.scale
    judge = session.scalar(select(Judge).filter_by(name=name))
    if judge is None:
        session.add(judge := Judge(name=name, low=protocol.low, high=protocol.high))
        session.flush()
        context.summary.added["judges"] += 1
    settled = session.scalar(select(exists().where(JudgeScore.judge_id == judge.id)))
    for record in records:
        scale = context.rules.judge_scale or record.scale or _scale_of(judge)
        if scale != _scale_of(judge):
            if settled:
                low, high = _scale_of(judge)
                raise record.origin.error(
                    f"judge {name!r} already has scores from {low:g} to {high:g}, not "
                    f"{scale[0]:g} to {scale[1]:g}. Import these under another name, with --judge."
                )
            judge.low, judge.high = (None, None) if math.isinf(scale[0]) else scale
        settled = True
        check_range(record, scale, "Correct it, or give the judge's scale with --judge-scale.")
    return judge


def _import_one_judge(context: Context, name: str, matched: list[Matched], rows: Rows) -> None:
    session, summary = context.session, context.summary
    judge = _judge(context, name, [record for record, _, _ in matched])
    columns = JudgeScore.image_id, JudgeScore.criterion_id, JudgeScore.state, JudgeScore.value
    stored = {
        (image_id, rows.key_of[row]): (row, state, value)
        for image_id, row, state, value in session.execute(
            select(*columns).filter_by(judge_id=judge.id)
        )
    }
    incoming = distinct(((image, row), record) for record, image, row in matched if row)
    new = []
    added: set[int] = set()
    changed: set[int] = set()
    for (image_id, row), record in incoming.items():
        old = stored.get((image_id, rows.key_of[row]))
        if old and old[1:] == (record.state, record.value):
            continue
        if old and not context.rules.update:
            raise record.origin.error(
                f"judge {name!r} already gave {record.criterion} of {record.image} "
                f"{shown(*old[1:])}, not {shown(record.state, record.value)}. Import another run "
                "with --judge NAME, or pass --update to replace the scores."
            )
        ids = {"judge_id": judge.id, "image_id": image_id}
        if old:
            session.execute(delete(JudgeScore).filter_by(**ids, criterion_id=old[0]))
        (changed if old else added).add(image_id)
        answer = {"state": record.state, "value": record.value, "reason": record.reason}
        new.append({**ids, "criterion_id": row, **answer})
    context.insert(JudgeScore, new)
    summary.changed["judge results"] += len(changed)
    summary.added["judge results"] += len(added - changed)
    summary.present["judge results"] += len({image for image, _ in incoming} - added - changed)


def import_judges(
    context: Context, matched: Sequence[Matched], failures: Sequence[FailureRecord], rows: Rows
) -> None:
    by_judge = defaultdict(list)
    for entry in matched:
        if entry[0].kind == "judge":
            by_judge[entry[0].rater].append(entry)
    for name, entries in by_judge.items():
        _import_one_judge(context, name, entries, rows)

    known = [one for one in failures if context.knows_prompt(one.image, one.origin)]
    context.add_images((failure.image, None) for failure in known)
    judge_ids = {name: _judge(context, name).id for name in {one.judge: None for one in known}}
    for failure in known:
        context.summary.skip("failed judge result", f"{failure.image} ({failure.reason})")
        ids = {"judge_id": judge_ids[failure.judge], "image_id": context.images[failure.image][0]}
        context.session.merge(JudgeFailure(**ids, reason=failure.reason))
    since_scored = exists().where(
        JudgeScore.judge_id == JudgeFailure.judge_id, JudgeScore.image_id == JudgeFailure.image_id
    )
    context.session.execute(delete(JudgeFailure).where(since_scored))
