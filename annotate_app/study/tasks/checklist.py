"""Checklist validation: is each item sound? It shows no generated image."""

from collections.abc import Sequence
from functools import partial

from annotate_app.db.models import Criterion
from annotate_app.protocol import Protocol
from annotate_app.study.plan_settings import Wave
from annotate_app.study.tasks.base import Material, Row, Screen, Task

_QUESTIONS = {
    "answerable": "Can it be answered from an image?",
    "required": "Does the request require it?",
    "correct": "Is it factually right?",
    "nontrivial": "Is it non-trivial?",
}


class Checklist(Task):
    title = "Checklist validation"
    lacking = "a checklist"
    needs_images = False

    def instructions(self, protocol: Protocol) -> str:
        return (
            "Images made for a request are scored against a checklist. Here you check the "
            "checklist itself, with the request and its references at hand.\n\n"
            "For a sound item, every answer is yes. An item is trivial if almost any attempt "
            "would pass it.\n\n"
            "On any of an item's rows, press r to propose a rewrite or d to mark it as a duplicate. "
            "Press m to name what the checklist misses."
        )

    def criteria(
        self, protocol: Protocol, criteria: Sequence[Criterion], reference_kinds: set[str]
    ) -> list[Criterion]:
        items = [row for row in criteria if row.kind == "checklist" and row.status == "current"]
        return sorted(items, key=lambda row: row.position)

    def rows(self, protocol: Protocol, criteria: Sequence[Criterion]) -> list[Row]:
        rows = []
        titles = {item.key: f"{number}. {item.text}" for number, item in enumerate(criteria, 1)}
        for item in criteria:
            about = partial(Row, criterion_id=item.id, group=titles[item.key])
            rows += [about(text, "yes_no", question=name) for name, text in _QUESTIONS.items()]
            rows.append(about("Propose a rewrite", question="rewrite", key="r"))
            if others := tuple((key, title) for key, title in titles.items() if key != item.key):
                rows.append(about("Duplicate of", question="duplicate", key="d", choices=others))
        missing = Row(
            "What does it miss?", question="missing", group="The whole checklist", key="m"
        )
        return [*rows, missing] if rows else []

    def screens(self, material: Material, wave: Wave) -> list[Screen]:
        return [Screen()]


TASK = Checklist()
