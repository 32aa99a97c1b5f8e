"""Label Studio's JSON export, turned into the long table of scores."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from annotate_app.formats import prompt_image_tables, scores, tables
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import is_image
from annotate_app.formats.text import Records, as_text, field, objects, required
from annotate_app.protocol import OVERALL
from annotate_app.records import Batch, ImageKey, Origin, fold

_COLUMNS = ["system", "sample", "prompt_id", "rater", "kind", "criterion", "score"]
_COLUMNS += ["comment", "seconds", "rated_at"]


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "annotations" in record


def _image(data: dict[str, str], origin: Origin, options: ReadOptions) -> ImageKey:
    """From the task's fields, or else from a path that ends in `<system>/<prompt_id>.png`."""
    path = PurePosixPath(unquote(data.get("image", "")).rpartition("?d=")[2].partition("?")[0])
    # Files uploaded to Label Studio are renamed, and lose their folder.
    if "prompt_id" not in data and is_image(path.name) and "/data/upload/" not in str(path):
        folder = {"system": path.parent.name} if path.parent.name else {}
        data = folder | data | {"prompt_id": path.stem}
    if "prompt_id" not in data:
        raise origin.error(
            "the task's data has no prompt_id. Name its field with --column prompt_id=FIELD."
        )
    return prompt_image_tables.image_key(data, origin, options)


def _rater(annotation: dict[str, Any], origin: Origin) -> str:
    user = annotation.get("completed_by")
    if isinstance(user, dict):
        return as_text(user.get("email")) or f"user {required(user, 'id', origin)}"
    return f"user {required(annotation, 'completed_by', origin)}"


def _answers(
    results: list[dict[str, Any]], origin: Origin, batch: Batch
) -> Iterator[tuple[str, str]]:
    for result in results:
        name, kind = as_text(result.get("from_name")), as_text(result.get("type"))
        value = field(result, "value", {}, origin)
        if kind not in ("rating", "number", "choices") or value.keys() & {"x", "points", "start"}:
            if kind != "textarea":
                batch.skipped.append(("control that does not score the image", name or kind))
            continue
        given = field(value, kind, [], origin) if kind == "choices" else [value.get(kind)]
        # A choice such as "3 - mostly met" is its number.
        cells = [re.sub(r"^(\d+(?:[.,]\d+)?)(?: *[:=(]| +\D).*", r"\1", as_text(g)) for g in given]
        if not any(map(scores.is_score, cells)):
            batch.skipped.append(("choice that is not a score", f"{name}: {', '.join(cells)}"))
        elif len(cells) > 1:
            raise origin.error(f"{name} has several choices, and a row takes one score.")
        elif fold(name) in ("rating", "score"):
            yield OVERALL, cells[0]
        else:
            yield re.sub(r"^(checklist|rubric)[_-]", r"\1:", name), cells[0]


def _comment(results: list[dict[str, Any]], origin: Origin) -> str:
    typed = (field(r, "value", {}, origin) for r in results if r.get("type") == "textarea")
    return "\n".join(as_text(text) for value in typed for text in field(value, "text", [], origin))


def read(records: Records, options: ReadOptions, batch: Batch) -> None:
    rows: list[tables.Row] = []
    for origin, task in records:
        given = field(task, "data", {}, origin)
        batch.headers.update(given)
        names = tables.name_columns(list(given), options.columns)
        data = dict(zip(names, map(tables.as_cell, given.values()), strict=True))
        if task.get("predictions"):
            batch.skipped.append(("predictions, which are not ratings", origin.file))
        for annotation in objects(task, "annotations", origin):
            if annotation.get("was_cancelled"):
                batch.skipped.append(("cancelled annotation", str(origin)))
                continue
            image, results = _image(data, origin, options), objects(annotation, "result", origin)
            who = [image.system, image.sample, image.prompt, _rater(annotation, origin), "human"]
            when = annotation.get("updated_at") or annotation.get("created_at")
            sitting = _comment(results, origin), as_text(annotation.get("lead_time")), as_text(when)
            for answer in list(_answers(results, origin, batch)) or [("", "")]:
                rows.append((origin.row, [*who, *answer, *sitting]))
    scores.read_scores(tables.Table(records[0][0].file, _COLUMNS, _COLUMNS, rows), options, batch)
