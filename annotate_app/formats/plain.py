"""Plain tables of prompts and of images."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath

from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import beside, inside, is_image
from annotate_app.formats.tables import Table
from annotate_app.formats.text import as_text
from annotate_app.records import (
    Batch,
    ImageKey,
    ImageRecord,
    Origin,
    PromptRecord,
    ReferenceRecord,
    fold,
)

_PROMPT_COLUMNS = ("prompt_id", "prompt", "checklist", "references")


def filled(row: dict[str, str], column: str, origin: Origin) -> str:
    if not row.get(column):
        raise origin.error(f"{column} is empty. Fill it in, or remove the row.")
    return row[column]


def entries(cell: str) -> list[str]:
    """The values of a cell that holds several: a JSON list, or one per line or between bars."""
    parts: Iterable[str] = re.split(r"[\r\n|]", cell)
    if cell.startswith("["):
        with suppress(json.JSONDecodeError, RecursionError):
            parts = [as_text(part) for part in json.loads(cell)]
    return [part.strip() for part in parts if part.strip()]


def take_split(tags: dict[str, list[str]]) -> str | None:
    """`train` holds a prompt out of the audit. Other names, such as `test`, stay a tag."""
    if "split" not in tags:
        return None
    named = [fold(value) for value in tags["split"]]
    if named in (["train"], ["audit"]):
        del tags["split"]
    return "train" if named == ["train"] else "audit"


def _references(cell: str, origin: Origin) -> list[ReferenceRecord]:
    found = []
    for entry in entries(cell):
        if not is_image(entry):
            found.append(ReferenceRecord("", entry))
            continue
        for name in map(str.strip, entry.split(";")):
            details = {"relative_path": PurePosixPath(name.replace("\\", "/")).as_posix()}
            found.append(ReferenceRecord("", path=inside(name, origin), details=details))
    return found


def read_prompts(table: Table, options: ReadOptions, batch: Batch) -> None:
    for origin, row in table.records("prompt_id", "prompt"):
        tags = {
            name: values
            for name, cell in row.items()
            if name and name not in _PROMPT_COLUMNS and (values := entries(cell))
        }
        split = take_split(tags)
        checklist, references = row.get("checklist", ""), row.get("references", "")
        batch.prompts.append(
            PromptRecord(
                origin,
                filled(row, "prompt_id", origin),
                filled(row, "prompt", origin),
                source_format="table",
                source=dict(zip(table.headers, row.values(), strict=False)),
                checklist=entries(checklist) if table.has("checklist") else None,
                references=_references(references, origin) if table.has("references") else None,
                split=split,
                tags=tags,
            )
        )


def image_key(row: dict[str, str], origin: Origin, options: ReadOptions) -> ImageKey:
    if "system" not in row and not options.system:
        raise origin.error("there is no system column. Add one, or pass --system NAME.")
    system = filled(row, "system", origin) if "system" in row else options.system
    return ImageKey(filled(row, "prompt_id", origin), str(system), row.get("sample", ""))


def read_images(table: Table, options: ReadOptions, batch: Batch) -> None:
    for origin, row in table.records("prompt_id", "image"):
        key = image_key(row, origin, options)
        if row["image"]:
            batch.images.append(ImageRecord(origin, key, beside(row["image"], origin)))
        else:
            batch.skipped.append(("no image", f"{key} ({origin})"))
