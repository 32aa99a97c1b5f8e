"""Text and JSON, with errors that name the row."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from annotate_app.records import Origin

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def read_text(path: Path) -> str:
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        origin = Origin(str(path), error.object.count(b"\n", 0, error.start) + 1)
        raise origin.error("the text is not UTF-8. Save the file as UTF-8.") from None


def check_storable(text: str, origin: Origin) -> None:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "half of an emoji or other character"
        raise origin.error(f"the text holds {what} ({found[0]!a}). Remove or complete it.")


def parse_json(text: str, origin: Origin) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        at = Origin(origin.file, origin.row or error.lineno)
        raise at.error(
            f"not valid JSON ({error.msg}, column {error.colno}). Mend or remove that line."
        ) from None
    except RecursionError:
        raise origin.error("the JSON is nested too deeply to be a record.") from None
    if "\\u" in text:  # only an escape can bring these in
        for string in _strings(value):
            check_storable(string, origin)
    return value


def _strings(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        match item := pending.pop():
            case str():
                yield item
            case dict():
                pending += [*item, *item.values()]
            case list():
                pending += item


def json_lines(path: Path) -> Iterator[tuple[Origin, dict[str, Any]]]:
    for number, line in enumerate(re.split(r"\r\n|[\r\n]", read_text(path)), 1):
        if line.strip():
            origin = Origin(str(path), number)
            record = parse_json(line, origin)
            if not isinstance(record, dict):
                raise origin.error("each line must hold one JSON object, in braces.")
            yield origin, record


def as_text(value: Any) -> str:
    """A JSON value as a table cell would hold it."""
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
