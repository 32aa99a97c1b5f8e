"""Conversations to fine-tune on, in the format that `export trajectories` writes."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from annotate_app import yamlfile
from annotate_app.db.models import Prompt
from annotate_app.errors import AnnotateError
from annotate_app.formats.text import json_records
from annotate_app.loop.llm.messages import Message
from annotate_app.loop.pictures import Picture
from annotate_app.records import Origin


class _Part(BaseModel):
    type: Literal["text", "image"]
    text: str | None = None


class _Turn(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str | list[_Part]


class _Line(BaseModel):
    messages: list[_Turn] = Field(min_length=2)
    images: list[str] = Field(default_factory=list)


def same_words(text: str) -> str:
    return " ".join(text.casefold().split())


def _pictures(line: _Line, origin: Origin) -> Iterator[Picture]:
    for name in line.images:
        if not (path := Path(origin.file).parent / name).is_file():
            raise origin.error(f"the picture {name} is missing. Restore it, or remove the line.")
        yield Picture(path, hashlib.sha256(path.read_bytes()).hexdigest())
    raise origin.error("the messages show more pictures than `images` lists.")


def conversation(record: dict[Any, Any], origin: Origin, sees: bool) -> list[Message]:
    """A model without sight gets the titles alone, as it does when it reasons."""
    line = yamlfile.validate(_Line, record, origin)
    if all(turn.role != "assistant" for turn in line.messages):
        raise origin.error("the messages hold no assistant's turn to learn.")
    pictures, messages = _pictures(line, origin), []
    for turn in line.messages:
        typed = (
            [_Part(type="text", text=turn.content)]
            if isinstance(turn.content, str)
            else turn.content
        )
        parts: list[str | Picture] = [
            next(pictures) if part.type == "image" else (part.text or "").removesuffix("\n")
            for part in typed
            if sees or part.type == "text"
        ]
        messages.append(Message(turn.role, parts))
    return messages


def read(path: Path, audited: Sequence[Prompt], sees: bool) -> list[list[Message]]:
    """Refuses a line whose request is an audited prompt."""
    if not (records := json_records(path)):
        raise AnnotateError(f"{path} holds no trajectories.")
    texts = {same_words(prompt.text): prompt.key for prompt in audited}
    found = []
    for origin, record in records:
        found.append(messages := conversation(record, origin, sees))
        asked = next(
            (str(one.parts[0]) for one in messages if one.role == "user" and one.parts), ""
        )
        lines = asked.removeprefix("Request: ").splitlines()
        for end in range(1, len(lines) + 1):
            if key := texts.get(same_words(" ".join(lines[:end]))):
                raise origin.error(f"its request is the audited prompt {key}. Remove the line.")
    return found
