"""A prompt's checklist as it was imported, and as the owner's decisions have left it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, Event, Prompt

_Decision = dict[str, str]  # the details of an `item_decided` event


@dataclass(frozen=True)
class Checklist:
    """The items of one prompt. A file numbers them by their place in `original` or `cleaned`."""

    versions: Sequence[Criterion]  # every wording of every item, oldest first
    decisions: Sequence[_Decision]  # oldest first
    original: list[Criterion]
    cleaned: list[Criterion]  # as `export benchmark` writes it

    def of(self, benchmark: str) -> list[Criterion]:
        """Return the items of the "original" or the "cleaned" benchmark."""
        return self.original if benchmark == "original" else self.cleaned

    def once_read(self, texts: Sequence[str]) -> bool:
        """Say whether the checklist read like this when imported, or after any decision since."""
        wording = {item.key: item.text for item in self.original}
        wordings = [list(wording.values()), [item.text for item in self.cleaned]]
        for decision in self.decisions:
            wording[decision["criterion"]] = decision["after"]  # empty for a dropped item
            wordings.append([text for text in wording.values() if text])
        return list(texts) in wordings


def _in_order(items: Iterable[Criterion]) -> list[Criterion]:
    """Sort items by the number in their keys, which no edit changes."""
    return sorted(items, key=lambda item: int(item.key.removeprefix("checklist:")))


def _original(versions: Sequence[Criterion], decisions: Sequence[_Decision]) -> list[Criterion]:
    """Return the items as they were last imported, without the owner's rewrites and drops."""
    decided = {decision["criterion"] for decision in decisions}
    rewrites = {
        (decision["criterion"], decision["after"])
        for decision in decisions
        if decision["decision"] == "rewrite"
    }
    items: dict[str, Criterion] = {}
    for item in versions:
        if item.key not in decided:
            if item.status == "current":
                items[item.key] = item
        elif item.key not in items or (item.key, item.text) not in rewrites:
            items[item.key] = item
    return _in_order(items.values())


def load_checklists(session: Session, also: Collection[str] = ()) -> dict[str, Checklist]:
    """Return, by prompt id, the checklists that the owner has decided on, and those of `also`."""
    decisions = defaultdict(list)
    events = select(Event.details).filter_by(kind="item_decided").order_by(Event.id)
    for details in session.scalars(events):
        decisions[details["prompt"]].append(details)
    if not decisions and not also:
        return {}
    versions = defaultdict(list)
    query = select(Prompt.key, Criterion).join(Criterion).where(Criterion.kind == "checklist")
    for prompt, item in session.execute(query.order_by(Criterion.version)):
        if prompt in decisions or prompt in also:
            versions[prompt].append(item)
    checklists = {}
    for prompt, items in versions.items():
        cleaned = _in_order(item for item in items if item.status == "current")
        original = _original(items, decisions[prompt])
        checklists[prompt] = Checklist(items, decisions[prompt], original, cleaned)
    return checklists
