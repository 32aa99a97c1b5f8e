"""The owner's decisions on checklist items. No wording is overwritten."""

from dataclasses import asdict, dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, Event, Prompt
from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.study.folder import StudyFolder

DECISIONS = ("keep", "rewrite", "drop")


@dataclass(frozen=True)
class Decision:
    """A decision on one checklist item, with its text before and after.

    These fields are stored in an event under these names. `after` is empty for a dropped item.
    """

    prompt: str
    criterion: str
    decision: str
    before: str
    after: str


def decide(study: StudyFolder, prompt: str, key: str, decision: str, text: str = "") -> None:
    """Keep, rewrite or drop a checklist item. Keeping a dropped item brings it back."""
    text = " ".join(text.split())
    if decision not in DECISIONS:
        raise AnnotateError(f"The decision is one of {listing(DECISIONS)}.")
    with study.db.write() as session:
        items = (
            select(Criterion)
            .join(Prompt)
            .where(Prompt.key == prompt, Criterion.kind == "checklist")
        )
        newest = {row.key: row for row in session.scalars(items.order_by(Criterion.version))}
        old = newest.get(key)
        if old is None:
            raise AnnotateError(f"Prompt {prompt!r} has no item {key!r}. {suggest(key, newest)}")
        if decision == "rewrite" and text in ("", old.text):
            raise AnnotateError("A rewrite needs new words.")
        if decision == "keep" and text not in ("", " ".join(old.text.split())):
            raise AnnotateError(
                "The wording was edited. Choose Rewrite to save it, or undo the edit to keep the item."
            )
        if decision == "drop":
            old.status = "dropped"
            after = ""
        elif decision == "keep":
            old.status = "current"
            after = old.text
        else:
            old.status = "superseded"
            after = text
            session.add(
                Criterion(
                    prompt_id=old.prompt_id,
                    key=old.key,
                    kind=old.kind,
                    position=old.position,
                    label=old.label,
                    version=old.version + 1,
                    text=text,
                )
            )
        details = asdict(Decision(prompt, key, decision, old.text, after))
        session.add(Event(kind="item_decided", details=details))


def decisions(session: Session) -> dict[tuple[str, str], Decision]:
    """Return each decided item's net change, from its first wording to its last.

    The result is keyed by the prompt's key and the item's key.
    """
    events = select(Event.details).filter_by(kind="item_decided").order_by(Event.id)
    net_changes: dict[tuple[str, str], Decision] = {}
    for details in session.scalars(events):
        latest = Decision(**details)
        item = (latest.prompt, latest.criterion)
        before = net_changes[item].before if item in net_changes else latest.before
        if not latest.after:
            outcome = "drop"
        elif latest.after == before:
            outcome = "keep"
        else:
            outcome = "rewrite"
        net_changes[item] = Decision(latest.prompt, latest.criterion, outcome, before, latest.after)
    return net_changes
