"""A study's prompts, images and raters as tables. The first two read back with `import`."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from annotate_app.db.models import Criterion, File, Image, Prompt, Rater, Reference, System
from annotate_app.evidence import pseudonym
from annotate_app.formats.prompt_image_tables import entries
from annotate_app.formats.scores import COLUMNS
from annotate_app.formats.tables import ALIASES
from annotate_app.records import fold

Locate = Callable[[str], str | None]  # from a stored file's path to the one that the table gives

_PROMPT_COLUMNS = ["prompt_id", "prompt", "split", "checklist", "rubric", "references"]
_RESERVED = {*COLUMNS, *(a for names in ALIASES.values() for a in names), "rubric", "tags", ""}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _tag_cells(tags: dict[str, list[str]]) -> dict[str, str]:
    """A column for each tag, except those whose name would mean something else as a header."""
    cells, awkward = {}, {}
    for name, values in tags.items():
        if name in _RESERVED or name != fold(name):
            awkward[name] = values
        else:
            cells[name] = values[0] if values and entries(values[0]) == values else _json(values)
    return cells | ({"tags": _json(awkward)} if awkward else {})


def _benchmark_tags(prompt: Prompt) -> Collection[str]:
    """Those from the prompt's own file. Others came beside scores, and may be a rater's words."""
    meta = prompt.source.get("meta")
    names = [*prompt.source, *(meta if isinstance(meta, dict) else ()), "language", "category"]
    return {*names, *map(fold, names)}


def prompts(session: Session, locate: Locate, *, own_tags_only: bool = False) -> pd.DataFrame:
    rows: dict[int | None, list[Criterion]] = defaultdict(list)
    current = select(Criterion).filter_by(status="current").order_by(Criterion.position)
    for row in session.scalars(current):
        rows[row.prompt_id].append(row)
    references: dict[int, list[dict[str, str]]] = defaultdict(list)
    own = select(Reference, File.path).outerjoin(File).order_by(Reference.position)
    for one, stored in session.execute(
        own.where(Reference.system_id.is_(None), ~Reference.retired)
    ):
        path = ((stored and locate(stored)) or "missing.png") if one.kind == "picture" else ""
        parts = {"title": one.title, "text": one.text, "path": path}
        references[one.prompt_id].append({name: part for name, part in parts.items() if part})

    lines = []
    for prompt in session.scalars(select(Prompt).order_by(Prompt.id)):
        checklist = [row.text for row in rows[prompt.id] if row.kind == "checklist"]
        rubric = {
            r.key.removeprefix("rubric:"): r.text for r in rows[prompt.id] if r.kind == "rubric"
        }
        kept = _benchmark_tags(prompt) if own_tags_only else prompt.tags
        cells = (
            prompt.key,
            prompt.text,
            prompt.split,
            *map(_json, (checklist, rubric, references[prompt.id])),
        )
        tags = {name: values for name, values in prompt.tags.items() if name in kept}
        lines.append(dict(zip(_PROMPT_COLUMNS, cells, strict=True)) | _tag_cells(tags))
    return pd.DataFrame(lines, columns=None if lines else _PROMPT_COLUMNS, dtype="str").fillna("")


def images(session: Session, locate: Locate) -> pd.DataFrame:
    """Those that have a file."""
    query = select(Prompt.key, System.name, File.path, Image.sample).select_from(Image)
    query = query.join(Prompt).join(System).join(File).order_by(System.id, Prompt.id, Image.sample)
    lines = [
        (p, system, locate(path), sample) for p, system, path, sample in session.execute(query)
    ]
    return pd.DataFrame(
        lines, columns=["prompt_id", "system", "image", "sample"], dtype="str"
    ).fillna("")


def raters(session: Session, scores: pd.DataFrame) -> pd.DataFrame:
    """Everyone invited or imported. Pseudonyms are those of the report."""
    human = scores[scores["kind"] == "human"]
    rated = human.drop_duplicates(["rater", "prompt_id", "system", "sample"])
    counts = rated[rated["same_as"] == ""]["rater"].value_counts()
    lines = [
        (
            r.name,
            pseudonym(number, r.simulated),
            r.simulated,
            r.excluded,
            int(counts.get(r.name, 0)),
        )
        for number, r in enumerate(session.scalars(select(Rater).order_by(Rater.id)), 1)
    ]
    types = {
        "rater": "str",
        "pseudonym": "str",
        "simulated": "bool",
        "excluded": "bool",
        "images_rated": "int64",
    }
    return pd.DataFrame(lines, columns=list(types)).astype(types)
