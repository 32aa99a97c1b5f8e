"""Text and JSON, with errors that name the row."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from annotate_app import limits, textfile
from annotate_app.errors import AnnotateError
from annotate_app.records import Origin

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TOO_DEEP = f"the JSON is nested more than {limits.NESTING} levels deep. Flatten it."

Records = list[tuple[Origin, dict[str, Any]]]
_Shape = TypeVar("_Shape", list[Any], dict[str, Any])


class Unrecognised(AnnotateError):
    """The file is in none of our formats, which is no fault in a folder of other things."""


def read_text(path: Path, notes: list[str] | None = None) -> str:
    text, encoding = textfile.decode(path, limits.TABLE_BYTES)
    if (at := text.find("\x00")) >= 0:
        raise Origin(str(path), text.count("\n", 0, at) + 1).error(
            "the text holds a NUL character. Remove it, or if the file is UTF-16 with no "
            "byte-order mark, save it as UTF-8."
        )
    sample = encoding == textfile.WINDOWS and re.search(r"[^\x00-\x7f]", text)
    if sample and notes is not None:
        shown = text[max(0, sample.start() - 8) : sample.end() + 8]
        notes.append(
            f"{path} is not UTF-8 and was read as Windows-1252, as in {shown!r}. If that looks "
            "wrong, save it as UTF-8."
        )
    return text


def lines(text: str, source: str) -> Iterator[tuple[Origin, str]]:
    """The lines that hold anything."""
    for number, line in enumerate(re.split(r"\r\n|[\r\n]", text), 1):
        if len(line) > limits.LINE:
            raise Origin(source, number).error(
                f"the line is longer than {limits.LINE:,} characters. Put each record on its own."
            )
        if stripped := line.strip():
            yield Origin(source, number), stripped


def check_storable(text: str, origin: Origin) -> None:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "half of an emoji or other character"
        raise origin.error(f"the text holds {what} ({found[0]!a}). Remove or complete it.")


def _one_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the field {twice!r} appears twice in one object")
    return record


def _check_content(value: Any, origin: Origin) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        inner: list[Any] = []
        for item in level:
            if isinstance(item, str):
                check_storable(item, origin)
            elif isinstance(item, dict):
                inner += [*item, *item.values()]
            elif isinstance(item, list):
                inner += item
        if not (level := inner):
            return
    raise origin.error(_TOO_DEEP)


def parse_json(text: str, origin: Origin) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_one_of_each)
    except json.JSONDecodeError as error:
        at = Origin(origin.file, origin.row or error.lineno)
        raise at.error(
            f"not valid JSON ({error.msg}, column {error.colno}). Mend or remove that line."
        ) from None
    except ValueError as error:
        raise origin.error(f"{error}. Correct it.") from None
    except RecursionError:
        raise origin.error(_TOO_DEEP) from None
    # Only an escape can bring in what cannot be stored, and only brackets can nest.
    if "\\u" in text or text.count("[") + text.count("{") > limits.NESTING:
        if isinstance(value, list) and not origin.row:
            for number, item in enumerate(value, 1):
                _check_content([item], Origin(origin.file, number))
        else:
            _check_content(value, origin)
    return value


def json_object(path: Path) -> dict[str, Any]:
    value = parse_json(read_text(path), origin := Origin(str(path)))
    if not isinstance(value, dict):
        raise origin.error("the file must hold one JSON object, in braces. Mend or remove it.")
    return value


def _listed(document: Any) -> list[Any]:
    """The records of a document: a list, a list under one key, or a data frame from pandas."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    if values and all(isinstance(v, dict) and v.keys() == values[0].keys() for v in values):
        return [{name: column[key] for name, column in document.items()} for key in values[0]]
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == len(values) > 1 and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    wrappers = ("data", "records", "rows", "items", "results", "prompts", "ratings", "scores")
    if len(lists) == 1 and (len(values) == 1 or any(document.get(k) is lists[0] for k in wrappers)):
        return lists[0]
    return [document]


def json_records(path: Path, notes: list[str] | None = None) -> Records:
    """The objects of a JSON or JSON Lines file. In a list, a record's row is its position."""
    text, source = read_text(path, notes), str(path)
    if path.suffix.lower() == ".json":
        by_line = re.match(r"\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{", text) is not None
    else:
        by_line = re.match(r"\s*(\[\s*\{|\{[ \t]*[\r\n])", text) is None
    if by_line or not text.strip():
        found = [(origin, parse_json(line, origin)) for origin, line in lines(text, source)]
    else:
        listed = _listed(parse_json(text, Origin(source)))
        found = [(Origin(source, number), one) for number, one in enumerate(listed, 1)]
    if not any(isinstance(record, dict) for _, record in found):
        raise Unrecognised(f"{path}: it holds no records. Each is a JSON object, in braces.")
    for origin, record in found:
        if not isinstance(record, dict):
            raise origin.error("each record must be one JSON object, in braces.")
    return found


def as_text(value: Any) -> str:
    """A JSON value as a table cell would hold it."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False, default=str)


def field(record: dict[str, Any], name: str, empty: _Shape, origin: Origin) -> _Shape:
    """An optional list or object."""
    value = record.get(name) or empty
    if not isinstance(value, type(empty)):
        shape = "a list" if isinstance(empty, list) else "an object"
        raise origin.error(f"{name} must be {shape}. Correct it, or leave it out.")
    return value


def objects(record: dict[str, Any], name: str, origin: Origin) -> list[dict[str, Any]]:
    """An optional list of objects."""
    found: list[Any] = field(record, name, [], origin)
    if not all(isinstance(one, dict) for one in found):
        raise origin.error(f"each entry of {name} must be an object, in braces.")
    return found


def required(record: Any, name: str, origin: Origin) -> str:
    value = record.get(name) if isinstance(record, dict) else None
    if isinstance(value, list | dict) or not as_text(value):
        raise origin.error(f"{name} is missing or is not text. Fill it in.")
    return as_text(value)


def tags_of(record: dict[str, Any], known: tuple[str, ...]) -> dict[str, list[str]]:
    """The fields that a format gives no meaning to."""
    return {
        name: [as_text(one) for one in (value if isinstance(value, list) else [value])]
        for name, value in record.items()
        if name not in known and value not in (None, "", [])
    }
