"""Blocks that test a rater: practice, the qualification round, gold items and silent repeats.

They fill no place, and their judgments are stored under their purpose, so no result uses them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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
_ANY_GOLD = select(GoldAnswer.image_id).limit(1)  # built once: it runs for every block


class Graded(NamedTuple):
    """A rater's result on one kind of check."""

    hits: int  # rows that were close enough
    rows: int  # all rows


def _has_gold(session: Session) -> bool:
    """Say whether the owner has set any gold answers."""
    return session.connection().scalar(_ANY_GOLD) is not None


def _reference_ids(session: Session, prompt_id: int) -> list[int]:
    """Choose a gold block's references as the plan would, or the block would give itself away."""
    pooled = False
    seed = 0
    if plan := current_plan(session):
        design = design_of(plan)
        pooled = design.references == "pooled"
        seed = design.seed
    showable = sampling.showable_references(session, prompt_id)[prompt_id]
    return [reference.id for reference in sampling.shown_references(showable, pooled, seed)]


def _gold_block(study: StudyFolder, session: Session, rater: Rater, use: str) -> Block | None:
    """Make a block of the next prompt that has gold answers for `use`, or return None.

    The prompt must be in a language that the rater reads, and new to them for this use.
    """
    had = exists().where(
        Block.rater_id == rater.id, Block.prompt_id == Prompt.id, Block.purpose == use
    )
    query = select(Prompt, Image.id).join(Image).join(GoldAnswer).where(GoldAnswer.use == use, ~had)
    images_by_prompt: dict[int, set[int]] = defaultdict(set)
    for prompt, image_id in session.execute(query.order_by(Image.id)):
        if not rater.languages or languages.of_prompt(prompt.text, prompt.tags) in rater.languages:
            images_by_prompt[prompt.id].add(image_id)
    if not images_by_prompt:
        return None
    prompt_id = next(iter(images_by_prompt))  # the prompt with the earliest image
    block = Block(
        task="score",
        purpose=use,
        rater_id=rater.id,
        prompt_id=prompt_id,
        reference_ids=_reference_ids(session, prompt_id),
    )
    blocks.freeze_criteria(study, session, block)
    screens = [Screen(image_id) for image_id in sorted(images_by_prompt[prompt_id])]
    return blocks.add_block(session, block, screens, study.settings.seed)


def _repeat_block(study: StudyFolder, session: Session, rater: Rater) -> Block | None:
    """Make a repeat of one of the rater's finished blocks, or return None if none is old enough.

    The whole block is repeated, so that its length does not give it away.
    """
    repeat = aliased(Block)
    is_repeated = exists().where(
        repeat.rater_id == rater.id, repeat.prompt_id == Block.prompt_id, repeat.purpose == "repeat"
    )
    newest_first = (
        select(Block)
        .filter_by(rater_id=rater.id, task="score", purpose="plan")
        .where(Block.completed_at.is_not(None), ~is_repeated)
        .order_by(Block.id.desc())
    )
    original = session.scalar(newest_first.offset(_REPEAT_AFTER).limit(1))
    if original is None:
        return None
    block = Block(
        purpose="repeat",
        task=original.task,
        rater_id=original.rater_id,
        prompt_id=original.prompt_id,
        reference_ids=original.reference_ids,
        criterion_ids=original.criterion_ids,
    )
    image_ids = select(Item.image_id).filter_by(block_id=original.id).order_by(Item.id)
    screens = [Screen(image_id) for image_id in session.scalars(image_ids)]
    return blocks.add_block(session, block, screens, study.settings.seed)


def due(study: StudyFolder, session: Session, rater: Rater, task: str) -> Block | None:
    """Make the check that must come before the rater's next planned block, or return None.

    Practice comes first, then the qualification round. After those, gold blocks and repeats are
    mixed in among scoring blocks, as often as study.yaml says.
    """
    quality = study.settings.quality
    has_gold = _has_gold(session)
    if has_gold and not rater.admitted:
        for use in ("practice", "qualification"):
            if block := _gold_block(study, session, rater, use):
                return block
    if task != "score" or not (has_gold or quality.repeat_every):
        return None

    query = select(Block.purpose, func.count()).filter_by(rater_id=rater.id, task="score")
    blocks_had = Counter(dict(session.execute(query.group_by(Block.purpose)).all()))
    if has_gold and blocks_had["gold"] < blocks_had["plan"] // quality.gold_every:
        block = _gold_block(study, session, rater, "gold")
        if block:
            return block
    if quality.repeat_every and blocks_had["repeat"] < blocks_had["plan"] // quality.repeat_every:
        return _repeat_block(study, session, rater)
    return None


def _tolerance(study: StudyFolder) -> float:
    """Return how far an answer may be from the right one, and still be close enough."""
    if study.settings.quality.tolerance is not None:
        return study.settings.quality.tolerance
    scale = study.protocol.scale
    return scale.step if scale.size > 3 else 0.0


def _grade(study: StudyFolder, answers: Iterable[Sequence[Any]]) -> dict[int, Graded]:
    """Count each rater's answers, and those that are close enough to the right ones.

    Each of `answers` is (rater id, state, value, right state, right value).
    """
    tolerance = _tolerance(study)
    hits: Counter[int] = Counter()
    rows: Counter[int] = Counter()
    for rater_id, state, value, right_state, right_value in answers:
        rows[rater_id] += 1
        distance = abs((value or 0) - (right_value or 0))
        if state == right_state and distance <= tolerance + 1e-9:
            hits[rater_id] += 1
    return {rater_id: Graded(hits[rater_id], rows[rater_id]) for rater_id in rows}


def against_gold(
    study: StudyFolder, session: Session, use: str, rater_id: int | None = None
) -> dict[int, Graded]:
    """Grade each rater, or just one, against the gold answers of their blocks for `use`.

    Only first answers count, not corrections. A row that was left out by flagging is a miss.
    """
    gold_row = aliased(Criterion)
    row = aliased(Criterion)
    # The rater may have answered another version of the criterion than the owner did.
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
    """Grade each rater's repeats against their own first answers on the same images."""
    first = aliased(Judgment)
    earlier = aliased(Answer)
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


def _passed_qualification(study: StudyFolder, session: Session, rater: Rater) -> bool | None:
    """Say whether the rater passed the qualification round, or return None while it is under way.

    A rater also passes if they were given no round, or if the owner admitted them.
    """
    if rater.admitted or not _has_gold(session):
        return True
    query = select(Block.completed_at).filter_by(rater_id=rater.id, purpose="qualification")
    completion_times = session.scalars(query).all()
    if not completion_times:
        return True
    if None in completion_times:
        return None
    graded = against_gold(study, session, "qualification", rater.id).get(rater.id, Graded(0, 0))
    return graded.hits >= study.settings.quality.pass_mark * graded.rows - 1e-9


def is_admitted(study: StudyFolder, session: Session, rater: Rater) -> bool:
    """Say whether the rater has qualified for planned blocks, or does not need to."""
    return _passed_qualification(study, session, rater) is True


def has_failed(study: StudyFolder, session: Session, rater: Rater) -> bool:
    """Say whether the rater finished the qualification round and did not pass."""
    return _passed_qualification(study, session, rater) is False
