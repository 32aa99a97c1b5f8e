"""How a crowd worker's stay ends: the code for each outcome, and the words of the last screen."""

from dataclasses import asdict, dataclass
from typing import Literal, TypedDict
from urllib.parse import urlencode

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from annotate_app.db.models import Block, Crowd, Event, Item, Judgment, Rater
from annotate_app.study.rating.crowd_stays import Stay
from annotate_app.study.rating.crowd_workers import Worker

Outcome = Literal["completed", "screened_out", "no_consent", "no_work"]

_OPTIONS_EVENT = "crowd_opened"
_PROLIFIC_COMPLETION = "https://app.prolific.com/submissions/complete"
# The title and the first sentence of the last screen.
_WORDS: dict[Outcome, tuple[str, str]] = {
    "completed": ("All done. Thank you!", "Your work is saved."),
    "screened_out": (
        "Thank you for your time",
        "Your answers in the qualification round differ from ours, so the study ends here.",
    ),
    "no_consent": ("Thank you for your time", "You did not agree, so the study ends here."),
    "no_work": ("There is no work for you", "We are sorry: nothing is left for you to rate."),
}


@dataclass(frozen=True)
class CrowdOptions:
    """A crowd's settings that are kept in an event. A crowd from an earlier release has none."""

    screen_out_code: str = ""
    no_consent_code: str = ""
    id_parameter: str = ""  # the query parameter with the worker's id, if the owner named one


class LastScreen(TypedDict):
    """What a worker sees at the end. The code and the address are empty if there is none."""

    outcome: Outcome
    title: str
    text: str
    code: str
    url: str  # where the worker's platform takes the code


def store_options(session: Session, crowd: Crowd, options: CrowdOptions) -> None:
    """Record the options of a new crowd."""
    details = {"crowd_id": crowd.id, "options": asdict(options)}
    session.add(Event(kind=_OPTIONS_EVENT, details=details))


def options_of(session: Session, crowd: Crowd) -> CrowdOptions:
    """Return the options that a crowd was opened with."""
    for details in session.scalars(select(Event.details).filter_by(kind=_OPTIONS_EVENT)):
        if details["crowd_id"] == crowd.id:
            return CrowdOptions(**details["options"])
    return CrowdOptions()


def _code_for(session: Session, crowd: Crowd, outcome: Outcome) -> str:
    """Return the crowd's code for an outcome, or an empty text if it has none.

    The platform knows only one code of a crowd from an earlier release, so a worker who is screened
    out still gets that one.
    """
    if outcome == "completed":
        return crowd.code
    if outcome == "screened_out":
        return options_of(session, crowd).screen_out_code or crowd.code
    if outcome == "no_consent":
        return options_of(session, crowd).no_consent_code
    return ""


def last_screen(session: Session, crowd: Crowd, worker: Worker, outcome: Outcome) -> LastScreen:
    """Return the last screen of a worker whose stay in the crowd has this outcome."""
    title, reason = _WORDS[outcome]
    code = _code_for(session, crowd, outcome)
    url = ""
    if not code:
        next_step = f"Please return the study on {worker.site}."
    elif worker.is_from_prolific:
        next_step = "Follow the link below, or enter this code on Prolific:"
        url = f"{_PROLIFIC_COMPLETION}?{urlencode({'cc': code})}"
    else:
        next_step = f"Enter this code on {worker.site}:"
    return LastScreen(
        outcome=outcome, title=title, text=f"{reason} {next_step}", code=code, url=url
    )


def outcome_of(session: Session, rater: Rater, stay: Stay, failed_qualification: bool) -> Outcome:
    """Return the outcome of a stay in which the worker can get no more work.

    Failing a qualification round that was added after they had begun does not cost them the code.
    """
    if stay.finished:
        return "completed"
    if not stay.screens:
        return "no_work"
    did_planned_work = exists().where(
        Judgment.rater_id == rater.id,
        Judgment.item_id == Item.id,
        Item.block_id == Block.id,
        Block.purpose == "plan",
    )
    if failed_qualification and not session.scalar(select(did_planned_work)):
        return "screened_out"
    return "completed"
