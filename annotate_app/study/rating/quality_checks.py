"""Blocks that test a rater: practice, the qualification round, gold items and silent repeats.

They fill no place, and their judgments are stored under their purpose, so no result uses them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, aliased

from annotate_app.db.models import (
    Answer,
    Block,
    Criterion,
    GoldAnswer,
    Image,
    Item,
    Judgment,
    Prompt,
    Rater,
)
from annotate_app.db.queries import is_flagged
from annotate_app.study import languages
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import current_plan, design_of
from annotate_app.study.plans import sampling
from annotate_app.study.rating import blocks
from annotate_app.study.tasks.base import Screen

_REPEAT_AFTER = 3  # blocks must lie between a block and its repeat
_ANY_GOLD = select(GoldAnswer.image_id).limit(1)

Graded = tuple[int, int]  # rows that were close enough, and all rows


def _has_gold(session: Session) -> bool:
    return session.connection().scalar(_ANY_GOLD) is not None


def _references(session: Session, prompt_id: int) -> list[int]:
    """Of the kind that planned blocks show, or a gold block would give itself away."""
    design = (plan := current_plan(session)) and design_of(plan)
    pooled, seed = (design.references == "pooled", design.seed) if design else (False, 0)
    showable = sampling.showable_references(session, prompt_id)[prompt_id]
    return [one.id for one in sampling.shown_references(showable, pooled, seed)]


def _gold_block(study: StudyFolder, session: Session, rater: Rater, use: str) -> Block | None:
    """The next prompt with such answers that the rater reads and has not had."""
    had = exists().where(
        Block.rater_id == rater.id, Block.prompt_id == Prompt.id, Block.purpose == use
    )
    query = select(Prompt, Image.id).join(Image).join(GoldAnswer).where(GoldAnswer.use == use, ~had)
    images: dict[int, dict[int, None]] = defaultdict(dict)
    for prompt, image_id in session.execute(query.order_by(Image.id)):
        if not rater.languages or languages.of_prompt(prompt.text, prompt.tags) in rater.languages:
            images[prompt.id][image_id] = None
    if not images:
        return None
    prompt_id = next(iter(images))
    shown = _references(session, prompt_id)
    block = Block(
        task="score", purpose=use, rater_id=rater.id, prompt_id=prompt_id, reference_ids=shown
    )
    blocks.freeze_criteria(study, session, block)
    return blocks.add_block(
        session, block, [Screen(one) for one in images[prompt_id]], study.settings.seed
    )


def _repeat_block(study: StudyFolder, session: Session, rater: Rater) -> Block | None:
    """A whole earlier block again, so that its length does not give it away."""
    again = aliased(Block)
    repeated = exists().where(
        again.rater_id == rater.id, again.prompt_id == Block.prompt_id, again.purpose == "repeat"
    )
    done = select(Block).filter_by(rater_id=rater.id, task="score", purpose="plan")
    done = done.where(Block.completed_at.is_not(None), ~repeated).order_by(Block.id.desc())
    if (first := session.scalar(done.offset(_REPEAT_AFTER).limit(1))) is None:
        return None
    same = {
        key: getattr(first, key)
        for key in ("task", "rater_id", "prompt_id", "reference_ids", "criterion_ids")
    }
    images = session.scalars(select(Item.image_id).filter_by(block_id=first.id).order_by(Item.id))
    return blocks.add_block(
        session,
        Block(purpose="repeat", **same),
        [Screen(one) for one in images],
        study.settings.seed,
    )


def due(study: StudyFolder, session: Session, rater: Rater, task: str) -> Block | None:
    """A new block that must come before the rater's next planned one, if any."""
    quality, has_gold = study.settings.quality, _has_gold(session)
    for use in ("practice", "qualification") if has_gold and not rater.admitted else ():
        if block := _gold_block(study, session, rater, use):
            return block
    if task != "score" or not (has_gold or quality.repeat_every):
        return None
    tally = select(Block.purpose, func.count()).filter_by(rater_id=rater.id, task="score")
    had = Counter(dict(session.execute(tally.group_by(Block.purpose)).all()))
    if (
        has_gold
        and had["gold"] < had["plan"] // quality.gold_every
        and (block := _gold_block(study, session, rater, "gold"))
    ):
        return block
    if quality.repeat_every and had["repeat"] < had["plan"] // quality.repeat_every:
        return _repeat_block(study, session, rater)
    return None


def _grade(study: StudyFolder, pairs: Iterable[Sequence[Any]]) -> dict[int, Graded]:
    tolerance = study.settings.quality.tolerance
    tolerance = (
        study.protocol.scale.step * (study.protocol.scale.size > 3)
        if tolerance is None
        else tolerance
    )
    graded: dict[int, Graded] = {}
    for rater_id, state, value, right_state, right_value in pairs:
        close = state == right_state and abs((value or 0) - (right_value or 0)) <= tolerance + 1e-9
        hits, rows = graded.get(rater_id, (0, 0))
        graded[rater_id] = hits + close, rows + 1
    return graded


def against_gold(
    study: StudyFolder, session: Session, use: str, rater_id: int | None = None
) -> dict[int, Graded]:
    """By rater, on their first answers. A row that they left out by flagging is a miss."""
    gold_row, row = aliased(Criterion), aliased(Criterion)
    same_row = select(row.id).where(
        row.key == gold_row.key, row.prompt_id.is_not_distinct_from(gold_row.prompt_id)
    )
    query = (
        select(Judgment.rater_id, Answer.state, Answer.value, GoldAnswer.state, GoldAnswer.value)
        .select_from(Judgment)
        .join(GoldAnswer, GoldAnswer.image_id == Judgment.image_id)
        .join(gold_row, GoldAnswer.criterion_id == gold_row.id)
        .outerjoin(
            Answer,
            (Answer.judgment_id == Judgment.id)
            & Answer.criterion_id.in_(same_row.correlate(gold_row)),
        )
        .where(
            Judgment.task == use,
            Judgment.revision == 1,
            Answer.id.is_not(None) | is_flagged(),
        )
    )
    if rater_id is not None:
        query = query.where(Judgment.rater_id == rater_id)
    return _grade(study, session.execute(query))


def against_themselves(study: StudyFolder, session: Session) -> dict[int, Graded]:
    first, earlier = aliased(Judgment), aliased(Answer)
    query = (
        select(Judgment.rater_id, Answer.state, Answer.value, earlier.state, earlier.value)
        .select_from(Judgment)
        .join(Answer, Answer.judgment_id == Judgment.id)
        .join(first, (first.image_id == Judgment.image_id) & (first.rater_id == Judgment.rater_id))
        .join(
            earlier,
            (earlier.judgment_id == first.id) & (earlier.criterion_id == Answer.criterion_id),
        )
        .where(Judgment.task == "repeat", Judgment.revision == 1)
        .where(first.task == "score", first.revision == 1, first.item_id.is_not(None))
    )
    return _grade(study, session.execute(query))


def _qualification(study: StudyFolder, session: Session, rater: Rater) -> bool | None:
    """None while the round is under way. With no round, or by the owner's word, a rater passes."""
    if rater.admitted or not _has_gold(session):
        return True
    rounds = select(Block.completed_at).filter_by(rater_id=rater.id, purpose="qualification")
    if not (ends := session.scalars(rounds).all()):
        return True
    if None in ends:
        return None
    hits, rows = against_gold(study, session, "qualification", rater.id).get(rater.id, (0, 0))
    return hits >= study.settings.quality.pass_mark * rows - 1e-9


def is_admitted(study: StudyFolder, session: Session, rater: Rater) -> bool:
    return _qualification(study, session, rater) is True


def has_failed(study: StudyFolder, session: Session, rater: Rater) -> bool:
    return _qualification(study, session, rater) is False
