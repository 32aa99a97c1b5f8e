"""Plain tables of prompts and of images."""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from annotate_app.errors import AnnotateError
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import beside, inside, is_image
from annotate_app.formats.tables import Table
from annotate_app.formats.text import as_text, parse_json, tags_of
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


def _structured(cell: str) -> Any:
    """A list or object as JSON or as pandas writes it, and otherwise None."""
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        with suppress(AnnotateError):
            return parse_json(cell, Origin("", 1))
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            # numpy prints a list with no commas, which Python would join into one string.
            listed = ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"]\w)""", ", ", cell))
            if isinstance(listed, list) and all(isinstance(one, str) for one in listed):
                return [one for one in listed if one.encode()]  # half an emoji cannot be stored
    return None


def _parts(cell: str) -> Iterable[Any]:
    listed = _structured(cell)
    return listed if isinstance(listed, list) else re.split(r"[\r\n|]", cell)


def entries(cell: str) -> list[str]:
    """The values of a cell that holds several: a list, or one per line or between bars."""
    return [text for part in _parts(cell) if (text := as_text(part))]


def take_split(tags: dict[str, list[str]]) -> str | None:
    """`train` holds a prompt out of the audit. Other names, such as `test`, stay a tag."""
    if "split" not in tags:
        return None
    named = [fold(value) for value in tags["split"]]
    if named in (["train"], ["audit"]):
        del tags["split"]
    return "train" if named == ["train"] else "audit"


def _reference(title: str, text: str, name: str, origin: Origin) -> ReferenceRecord:
    if not name:
        return ReferenceRecord(title, text)
    details = {"relative_path": PurePosixPath(name.replace("\\", "/")).as_posix()}
    return ReferenceRecord(title, text, inside(name, origin), details)


def _references(cell: str, origin: Origin) -> list[ReferenceRecord]:
    found = []
    for part in _parts(cell):
        if isinstance(part, dict):
            title, text, name = (as_text(part.get(key)) for key in ("title", "text", "path"))
            found.append(_reference(title, text, name, origin))
        elif is_image(entry := as_text(part)):
            found += [_reference("", "", name.strip(), origin) for name in entry.split(";")]
        elif entry:
            found.append(_reference("", entry, "", origin))
    return found


def read_prompts(table: Table, options: ReadOptions, batch: Batch) -> None:
    for origin, row in table.records("prompt_id", "prompt"):
        nested = {name: _structured(row.get(name, "")) for name in ("rubric", "tags")}
        nested = {name: value for name, value in nested.items() if isinstance(value, dict)}
        tags = {
            name: values
            for name, cell in row.items()
            if name and name not in (*_PROMPT_COLUMNS, *nested) and (values := entries(cell))
        }
        split, rubric = take_split(tags), nested.get("rubric")
        checklist, references = row.get("checklist", ""), row.get("references", "")
        batch.prompts.append(
            PromptRecord(
                origin,
                filled(row, "prompt_id", origin),
                filled(row, "prompt", origin),
                source_format="table",
                source=dict(zip(table.headers, row.values(), strict=False)),
                checklist=entries(checklist) if table.has("checklist") else None,
                rubric=rubric and {name: as_text(text) for name, text in rubric.items()},
                references=_references(references, origin) if table.has("references") else None,
                split=split,
                tags=tags | tags_of(nested.get("tags", {}), ()),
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
