"""A rater's qualification round: how far it has come, and its stored outcome.

A round is recorded in events. The first holds the owner's answers as they were when the round
began, and the second holds the outcome. Later changes to the gold answers alter neither.

A round from a release that stored no such events is judged by the present answers, until `store`
records it.

The statements run for every block, and building one in Python is slow, so they are built once.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import bindparam, exists, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Event, GoldAnswer, Item, Rater
from annotate_app.study.folder import StudyFolder
from annotate_app.study.rating import grading
from annotate_app.study.rating.grading import Graded, RightAnswer

# `due`: the round has not begun. `untested`: it has nothing for this rater to be graded on.
# `admitted`: the owner overruled a failure.
State = Literal["due", "under_way", "passed", "failed", "admitted", "untested"]

_EVENT = "qualification"
_IS_ROUND = Block.purpose == "qualification"
_IS_THEIR_ROUND = _IS_ROUND & (Block.rater_id == bindparam("rater"))
_LAST_EVENT = (
    select(Event.details)
    .filter_by(kind=_EVENT, rater_id=bindparam("rater"))
    .order_by(Event.id.desc())
    .limit(1)
)
_LAST_EVENT_AND_ANY_GOLD = select(_LAST_EVENT.scalar_subquery(), exists(GoldAnswer.image_id))
_BLOCKS = select(Block.prompt_id, Block.completed_at).where(_IS_THEIR_ROUND)
# An image that the rater was tested on counts even if it has another use by now.
_IMAGES_SHOWN = select(Item.image_id).join(Block).where(_IS_THEIR_ROUND)
_PRESENT_ANSWERS = grading.GOLD_ANSWERS.where(
    (GoldAnswer.use == "qualification") | GoldAnswer.image_id.in_(_IMAGES_SHOWN)
)


@dataclass(frozen=True)
class Round:
    """Where one rater stands in the qualification round."""

    state: State
    graded: Graded | None = None  # None until a row is graded
    answers_left: list[RightAnswer] = field(default_factory=list)  # for blocks still to be made
    new_event: dict[str, Any] | None = None  # the details that `store` has yet to record


def readable(answers: list[RightAnswer], rater: Rater) -> list[RightAnswer]:
    """Return the answers to prompts in a language that the rater reads."""
    if not rater.languages:
        return answers
    return [answer for answer in answers if answer.language in rater.languages]


def _ended(study: StudyFolder, graded: Graded) -> Round:
    """Return a round that has just ended with this grade, as passed or failed."""
    pass_mark = study.settings.quality.pass_mark
    state: State = "passed" if graded.hits >= pass_mark * graded.rows - 1e-9 else "failed"
    event = {"state": state, "hits": graded.hits, "rows": graded.rows, "pass_mark": pass_mark}
    return Round(state, graded, new_event=event)


def _before_overruling(study: StudyFolder, session: Session, rater: Rater) -> Round:
    """Work out the rater's round, leaving aside whether the owner admitted them."""
    execute = session.connection().execute
    last_event, has_gold = execute(_LAST_EVENT_AND_ANY_GOLD, {"rater": rater.id}).one()
    stored_state = last_event["state"] if last_event else None
    if stored_state in ("passed", "failed"):
        return Round(stored_state, Graded(last_event["hits"], last_event["rows"]))
    has_stored_answers = stored_state == "under_way"
    if has_stored_answers:
        answer_key = [RightAnswer(**answer) for answer in last_event["answers"]]
    elif has_gold:
        answer_key = grading.right_answers(session, _PRESENT_ANSWERS, rater=rater.id)
    else:
        answer_key = []
    if not answer_key:
        return Round("untested")

    completion_by_prompt = dict(execute(_BLOCKS, {"rater": rater.id}).all())
    unseen = [answer for answer in answer_key if answer.prompt_id not in completion_by_prompt]
    answers_left = readable(unseen, rater)
    if not completion_by_prompt:
        return Round("due" if answers_left else "untested", answers_left=answers_left)
    grades = grading.against_owner(study, session, "qualification", answer_key, rater.id)
    graded = grades.get(rater.id)
    if answers_left or None in completion_by_prompt.values():
        if has_stored_answers:
            return Round("under_way", graded, answers_left)
        event = {"state": "under_way", "answers": [answer._asdict() for answer in answer_key]}
        return Round("under_way", graded, answers_left, event)
    if graded:
        return _ended(study, graded)
    # None of the owner's rows was on their screens. That is no pass, and a later round may come.
    return Round("untested", new_event={"state": "untested"} if has_stored_answers else None)


def round_of(study: StudyFolder, session: Session, rater: Rater) -> Round:
    """Return where the rater stands in the qualification round. Nothing is stored."""
    their_round = _before_overruling(study, session, rater)
    if rater.admitted:
        return replace(their_round, state="admitted", answers_left=[])
    return their_round


def store(study: StudyFolder, session: Session, rater: Rater) -> Round:
    """Record the start or the end of the rater's round if that is new, and return the round."""
    their_round = round_of(study, session, rater)
    if their_round.new_event:
        session.add(Event(kind=_EVENT, rater_id=rater.id, details=their_round.new_event))
        session.flush()
    return their_round


def store_all(study: StudyFolder, session: Session) -> dict[str, Round]:
    """Record every round that has begun, and return the rounds by the rater's name."""
    has_begun = exists().where(_IS_ROUND, Block.rater_id == Rater.id)
    raters = session.scalars(select(Rater).where(has_begun).order_by(Rater.id)).all()
    return {rater.name: store(study, session, rater) for rater in raters}


def store_older_rounds(study: StudyFolder) -> None:
    """Record the rounds of a release that stored none. With no such round, wait for no writer."""
    with study.db.read() as session:
        unrecorded = any(their_round.new_event for their_round in rounds(study, session).values())
    if unrecorded:
        with study.db.write() as session:
            store_all(study, session)


def rounds(study: StudyFolder, session: Session) -> dict[str, Round]:
    """Return every rater's round by name, or nothing if the study has never had such a round."""
    is_set = exists().where(GoldAnswer.use == "qualification")
    if not session.scalar(select(is_set | exists().where(_IS_ROUND))):
        return {}
    raters = session.scalars(select(Rater).order_by(Rater.id)).all()
    return {rater.name: round_of(study, session, rater) for rater in raters}


def has_failed(study: StudyFolder, session: Session, rater: Rater) -> bool:
    """Say whether the rater failed the qualification round, and has not been admitted since."""
    return round_of(study, session, rater).state == "failed"
