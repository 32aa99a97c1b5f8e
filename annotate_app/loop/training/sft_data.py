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
    """A text in a turn, or the place of the line's next picture."""

    type: Literal["text", "image"]
    text: str | None = None


class _Turn(BaseModel):
    """One message of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str | list[_Part]


class _Line(BaseModel):
    """One line of the file: a conversation, and the paths of its pictures in order."""

    messages: list[_Turn] = Field(min_length=2)
    images: list[str] = Field(default_factory=list)


def normalised(text: str) -> str:
    """Return a text in lower case with single spaces, so that prompts compare by their words."""
    return " ".join(text.casefold().split())


def _pictures(line: _Line, origin: Origin) -> Iterator[Picture]:
    """Yield a line's pictures in order. Asking for one more than it lists raises an error."""
    for name in line.images:
        path = Path(origin.file).parent / name
        if not path.is_file():
            raise origin.error(f"the picture {name} is missing. Restore it, or remove the line.")
        yield Picture(path, hashlib.sha256(path.read_bytes()).hexdigest())
    raise origin.error("the messages show more pictures than `images` lists.")


def _typed_parts(turn: _Turn) -> list[_Part]:
    if isinstance(turn.content, str):
        return [_Part(type="text", text=turn.content)]
    return turn.content


def conversation(record: dict[Any, Any], origin: Origin, sees: bool) -> list[Message]:
    """Turn one line of a trajectories file into messages.

    `sees` says whether the model sees pictures. If not, it gets their titles alone, as it does
    when it reasons.
    """
    line = yamlfile.validate(_Line, record, origin)
    if all(turn.role != "assistant" for turn in line.messages):
        raise origin.error("the messages hold no assistant's turn to learn.")
    pictures = _pictures(line, origin)
    messages = []
    for turn in line.messages:
        parts: list[str | Picture] = []
        for part in _typed_parts(turn):
            if part.type == "text":
                parts.append((part.text or "").removesuffix("\n"))
            elif sees:
                parts.append(next(pictures))
        messages.append(Message(turn.role, parts))
    return messages


def _possible_requests(messages: Sequence[Message]) -> list[str]:
    """Return the texts that may be a conversation's request, normalised.

    The request opens the user's first turn, and instructions may follow it. So it may be that
    turn's first line, its first two lines, and so on.
    """
    for message in messages:
        if message.role == "user" and message.parts:
            lines = str(message.parts[0]).removeprefix("Request: ").splitlines()
            return [normalised(" ".join(lines[:end])) for end in range(1, len(lines) + 1)]
    return []


def read_conversations(
    path: Path, audited: Sequence[Prompt], sees_pictures: bool
) -> list[list[Message]]:
    """Read a trajectories file, and refuse it if a line's request is an audited prompt."""
    records = json_records(path)
    if not records:
        raise AnnotateError(f"{path} holds no trajectories.")
    audited_keys = {normalised(prompt.text): prompt.key for prompt in audited}
    conversations = []
    for origin, record in records:
        messages = conversation(record, origin, sees_pictures)
        for request in _possible_requests(messages):
            if key := audited_keys.get(request):
                raise origin.error(f"its request is the audited prompt {key}. Remove the line.")
        conversations.append(messages)
    return conversations
