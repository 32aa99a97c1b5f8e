"""SearchGen-Bench: its metadata and its judge's results. Its predictions are a table of images."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import inside
from annotate_app.formats.plain import take_split
from annotate_app.formats.scores import parse_score
from annotate_app.formats.text import as_text, json_lines, parse_json, read_text
from annotate_app.records import (
    NOT_APPLICABLE,
    Batch,
    FailureRecord,
    ImageKey,
    Origin,
    PromptRecord,
    ReferenceRecord,
    ScoreRecord,
)

RESULT_PATTERN = "augmented_parsed_result_*.json"
DEFAULT_JUDGE = "judge"
_FIELDS = (
    "bench_id",
    "user_prompt",
    "verification_checklist",
    "evaluation_rubric",
    "visual_reference_slots",
    "text_knowledge_slots",
)
_Shape = TypeVar("_Shape", list[Any], dict[str, Any])


def is_metadata(path: Path) -> bool:
    if path.suffix.lower() != ".jsonl":
        return False
    _, first = next(json_lines(path), (None, {}))
    return "user_prompt" in first and "image_path" not in first


def _field(record: dict[str, Any], name: str, empty: _Shape, origin: Origin) -> _Shape:
    value = record.get(name) or empty
    if not isinstance(value, type(empty)):
        shape = "a list" if isinstance(empty, list) else "an object"
        raise origin.error(f"{name} must be {shape}. Correct it, or leave it out.")
    return value


def _text(record: Any, name: str, origin: Origin) -> str:
    value = record.get(name) if isinstance(record, dict) else None
    if isinstance(value, list | dict) or not as_text(value):
        raise origin.error(f"{name} is missing or is not text. Fill it in.")
    return as_text(value)


def _references(record: dict[str, Any], origin: Origin) -> Iterator[ReferenceRecord]:
    for slot in _field(record, "visual_reference_slots", [], origin):
        path = inside(_text(slot, "relative_path", origin), origin)
        yield ReferenceRecord(as_text(slot.get("entity") or slot.get("title")), "", path, slot)
    for slot in _field(record, "text_knowledge_slots", [], origin):
        title = _text(slot, "entity", origin)
        yield ReferenceRecord(title, as_text(slot.get("reasoning")), details=slot)


def _is_chinese(text: str) -> bool:
    """More Chinese characters than Latin words: either language may quote the other."""
    return len(re.findall("[\u4e00-\u9fff]", text)) > len(re.findall("[A-Za-z]+", text))


def read_metadata(path: Path, options: ReadOptions, batch: Batch) -> None:
    for origin, record in json_lines(path):
        checklist = _field(record, "verification_checklist", [], origin)
        if not all(isinstance(item, str) and item.strip() for item in checklist):
            raise origin.error("each item of verification_checklist must be a sentence in quotes.")
        rubric = {
            name: as_text(row.get("description") if isinstance(row, dict) else row)
            for name, row in _field(record, "evaluation_rubric", {}, origin).items()
        }
        tags = {
            name: [as_text(one) for one in (value if isinstance(value, list) else [value])]
            for name, value in record.items()
            if name not in _FIELDS and value not in (None, "", [])
        }
        split, text = take_split(tags), _text(record, "user_prompt", origin)
        # The benchmark is in English and Chinese, and does not say which prompt is in which.
        tags.setdefault("language", ["zh" if _is_chinese(text) else "en"])
        batch.prompts.append(
            PromptRecord(
                origin,
                _text(record, "bench_id", origin),
                text,
                source_format="searchgen",
                source=record,
                checklist=[item.strip() for item in checklist],
                rubric=rubric,
                references=list(_references(record, origin)),
                split=split,
                tags=tags,
            )
        )


def _explained_rows(result: dict[str, Any], origin: Origin) -> dict[str, dict[str, Any]]:
    """The judge's full answers, keyed as its scores are."""
    parsed = _field(result, "parsed", {}, origin)
    checklist = _field(parsed, "checklist_scores", [], origin)
    rows = {f"checklist:{index}": row for index, row in enumerate(checklist)}
    rows |= {f"rubric:{k}": row for k, row in _field(parsed, "rubric_scores", {}, origin).items()}
    rows |= {key: row for key, row in parsed.items() if key.endswith("_reference_evaluation")}
    return {key: row for key, row in rows.items() if isinstance(row, dict)}


def _read_result(path: Path, options: ReadOptions, batch: Batch) -> None:
    origin = Origin(str(path))
    result = parse_json(read_text(path), origin)
    if not isinstance(result, dict):
        raise origin.error("a judge's result must be one JSON object. Remove the file.")
    folder = path.absolute().parent
    image = ImageKey(
        as_text(result.get("bench_id")) or folder.name,
        as_text(result.get("generator_name")) or folder.parent.name,
    )
    judge = options.judge or DEFAULT_JUDGE
    scores = _field(result, "scores", {}, origin)
    if result.get("success") is not True or not scores:
        reason = as_text(result.get("error")) or "no scores"
        batch.failures.append(FailureRecord(origin, image, judge, reason))
        return
    explained = _explained_rows(result, origin)
    answers = {key: parse_score(as_text(score), origin) for key, score in scores.items()}
    for key, row in explained.items():
        if row.get("applicable") is False or as_text(row.get("score")).upper() == "N/A":
            answers.setdefault(key, (NOT_APPLICABLE, None))
    for key, (state, value) in answers.items():
        reason = as_text(explained.get(key, {}).get("reason"))
        batch.scores.append(
            ScoreRecord(origin, image, judge, "judge", key, state, value, reason, scale=(0, 3))
        )


def read_results(path: Path, options: ReadOptions, batch: Batch) -> None:
    """One result file, or all of them under a folder."""
    found = sorted(path.rglob(RESULT_PATTERN)) if path.is_dir() else [path]
    for file in options.progress(found, "Reading judge results"):
        _read_result(file, options, batch)
