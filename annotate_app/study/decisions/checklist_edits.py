"""The owner's decisions on checklist items. No wording is overwritten."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, Event, Prompt
from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.study.folder import StudyFolder

DECISIONS = ("keep", "rewrite", "drop")


@dataclass(frozen=True)
class Decision:
    prompt: str
    criterion: str
    decision: str
    before: str
    after: str


def decide(study: StudyFolder, prompt: str, key: str, decision: str, text: str = "") -> None:
    """Keep, rewrite or drop an item. Keeping a dropped item brings it back."""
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
        if (old := newest.get(key)) is None:
            raise AnnotateError(f"Prompt {prompt!r} has no item {key!r}. {suggest(key, newest)}")
        if decision == "rewrite" and text in ("", old.text):
            raise AnnotateError("A rewrite needs new words.")
        if decision == "drop":
            old.status = "dropped"
        elif decision == "keep":
            old.status = "current"
        else:
            old.status = "superseded"
            same = {
                name: getattr(old, name)
                for name in ("prompt_id", "key", "kind", "position", "label")
            }
            session.add(Criterion(version=old.version + 1, text=text, **same))
        after = {"keep": old.text, "rewrite": text, "drop": ""}[decision]
        session.add(
            Event(
                kind="item_decided", details=vars(Decision(prompt, key, decision, old.text, after))
            )
        )


def decisions(session: Session) -> dict[tuple[str, str], Decision]:
    """Each decided item's net change, from its first wording to its last."""
    net: dict[tuple[str, str], Decision] = {}
    for details in session.scalars(
        select(Event.details).filter_by(kind="item_decided").order_by(Event.id)
    ):
        last = Decision(**details)
        before = net.get(item := (last.prompt, last.criterion), last).before
        outcome = "drop" if not last.after else "keep" if last.after == before else "rewrite"
        net[item] = Decision(*item, outcome, before, last.after)
    return net
