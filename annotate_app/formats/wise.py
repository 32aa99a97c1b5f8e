"""The reader of WISE's prompts, and of its judge's scores in the three-row and the binary form."""

from pathlib import Path
from typing import Any

from annotate_app.formats.options import DEFAULT_JUDGE, ReadOptions
from annotate_app.formats.paths import system_of
from annotate_app.formats.scores import parse_score
from annotate_app.formats.text import Records, as_text, required, source_of, tags_of
from annotate_app.protocol import OVERALL
from annotate_app.records import (
    Batch,
    FailureRecord,
    ImageKey,
    Origin,
    PromptRecord,
    ReferenceRecord,
    ScoreRecord,
    fold,
)

_ROWS = ("consistency", "realism", "aesthetic_quality")
_FAILED = (None, 9.9)  # the evaluator writes 9.9 where it could not parse its judge's answer


def recognises(record: dict[str, Any]) -> bool:
    """Tell whether a JSON record is one of WISE's prompts or results."""
    if record.keys() & {"system", "rater"} or not {"prompt_id", "Subcategory"} <= record.keys():
        return False
    return bool(record.keys() & {"Explanation", "score", *_ROWS})


def _prompt(record: dict[str, Any], key: str, origin: Origin) -> PromptRecord:
    """Make a prompt from a record, with its explanation as a reference passage."""
    explanation = as_text(record.get("Explanation"))
    tags = tags_of(record, ("prompt_id", "Prompt", "Explanation", "score", *_ROWS))
    return PromptRecord(
        origin,
        key,
        required(record, "Prompt", origin),
        source_format="wise",
        source=record,
        references=[ReferenceRecord("What is meant", explanation)] if explanation else None,
        tags={fold(name): values for name, values in tags.items()},
    )


def read(records: Records, options: ReadOptions, batch: Batch) -> None:
    """Read each record's prompt, its scores, or both."""
    system = options.system or system_of(Path(source_of(records)).resolve().parent)
    judge = options.judge or DEFAULT_JUDGE
    for origin, record in records:
        image = ImageKey(required(record, "prompt_id", origin), system)
        if "Prompt" in record:
            batch.prompts.append(_prompt(record, image.prompt, origin))
            if record.keys().isdisjoint(("score", *_ROWS)):
                continue
        elif subcategory := as_text(record.get("Subcategory")):
            batch.tags.setdefault(image.prompt, {})["subcategory"] = [subcategory]
        if record.keys().isdisjoint(_ROWS):
            batch.protocol = "wise-binary"
            scale = (0, 1)
            cells = {OVERALL: record.get("score")}
        else:
            batch.protocol = "wise"
            scale = (0, 2)
            cells = {row: record.get(row) for row in _ROWS}
        answers = {row: parse_score(as_text(cell), origin) for row, cell in cells.items()}
        if any(value in _FAILED for _, value in answers.values()):
            batch.failures.append(FailureRecord(origin, image, judge, "no usable score"))
            continue
        batch.scores += [
            ScoreRecord(origin, image, judge, "judge", row, state, value, scale=scale)
            for row, (state, value) in answers.items()
        ]
