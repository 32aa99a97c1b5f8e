"""What came of the other tasks, as tables, and the cleaned benchmark."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from sqlalchemy import select

from annotate_app.api.export.tables import write_table
from annotate_app.db.models import Criterion, Prompt
from annotate_app.errors import AnnotateError, listing
from annotate_app.formats.tables import name_columns
from annotate_app.study.decisions import checklist_edits, disputes
from annotate_app.study.folder import StudyFolder
from annotate_app.study.results.reviews_table import reviews
from annotate_app.study.results.status import status

_UNUSED = {
    "checklist": ["system", "sample", "other_system", "other_sample", "reference"],
    "compare": ["reference", "criterion", "version", "item", "note"],
    "retrieval": ["other_system", "other_sample", "criterion", "version", "item", "note"],
}  # the columns that say nothing for a task


def export_reviews(task: str, study: StudyFolder, path: Path) -> int:
    with study.db.read() as session:
        rows = reviews(session)
    rows = rows[rows["task"] == task].drop(columns=["task", *_UNUSED.get(task, [])])
    return write_table(rows, path)


def export_adjudications(study: StudyFolder, path: Path) -> int:
    with study.db.read() as session:
        settled = [case for case in disputes.cases(study, session) if case.ruling]
    lines = [(*c.image, c.criterion, " | ".join(c.answers), c.ruling, c.note) for c in settled]
    columns = ["prompt_id", "system", "sample", "criterion", "answers", "ruling", "note"]
    return write_table(pd.DataFrame(lines, columns=columns), path)


def export_time(study: StudyFolder, path: Path) -> int:
    """Active time on the page, practice and corrections included, for paying raters."""
    lines = [
        (
            *(r.name, r.worker, r.on_page, round(r.seconds / 60, 1)),
            *(time and f"{time:%Y-%m-%dT%H:%M:%S}Z" for time in (r.first_seen, r.last_seen)),
            *(r.excluded, r.simulated),
        )
        for r in status(study).raters
        if r.on_page or r.worker
    ]
    columns = [
        "rater",
        "prolific_pid",
        "screens",
        "minutes",
        "first_rating",
        "last_rating",
        "excluded",
        "simulated",
    ]
    return write_table(pd.DataFrame(lines, columns=columns), path)


def _with_checklist(prompt: Prompt, items: list[str]) -> dict[str, Any]:
    """The record as it was imported, but for its checklist."""
    if prompt.source_format == "searchgen":
        return prompt.source | {"verification_checklist": items}
    if prompt.source_format != "table":  # its checklist was derived, so it has no field for one
        return prompt.source | {"checklist": items}
    headers = dict(zip(name_columns(list(prompt.source), {}), prompt.source, strict=True))
    plain = not any("|" in item or "\n" in item or item.startswith("[") for item in items)
    cell = "\n".join(items) if plain else json.dumps(items, ensure_ascii=False)
    return prompt.source | {headers.get("checklist", "checklist"): cell}


def export_benchmark(study: StudyFolder, path: Path) -> int:
    """The prompts in the format they came in, and the changes in a table beside them."""
    with study.db.read() as session:
        prompts = session.scalars(select(Prompt).order_by(Prompt.id)).all()
        changes = [
            one for one in checklist_edits.decisions(session).values() if one.decision != "keep"
        ]
        changed = {change.prompt for change in changes}
        current = select(Criterion).filter_by(kind="checklist", status="current")
        items: dict[int | None, dict[str, str]] = {prompt.id: {} for prompt in prompts}
        for row in session.scalars(current.order_by(Criterion.position)):
            items[row.prompt_id][row.key] = row.text
    formats = sorted({prompt.source_format for prompt in prompts})
    if len(formats) != 1:
        found = f"several formats ({listing(formats)})" if formats else "nowhere yet"
        raise AnnotateError(f"The study's prompts came from {found}. Use: export STUDY prompts")
    records = [
        _with_checklist(p, [*items[p.id].values()]) if p.key in changed else p.source
        for p in prompts
    ]
    if formats == ["table"]:
        write_table(pd.DataFrame(records), path)
    elif path.suffix.lower() == ".jsonl":
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        path.write_text("".join(lines), encoding="utf-8")
    else:
        raise AnnotateError(
            f"{path}: this benchmark is JSON Lines, so the name must end in .jsonl."
        )

    renumbered = {
        (prompt.key, key): f"checklist:{index}"
        for prompt in prompts
        for index, key in enumerate(items[prompt.id])
    }
    rows = [(*vars(one).values(), renumbered.get((one.prompt, one.criterion))) for one in changes]
    columns = ["prompt_id", "criterion", "change", "before", "after", "new_criterion"]
    write_table(pd.DataFrame(rows, columns=columns), path.with_name(f"{path.stem}.changes.csv"))
    return len(records)
