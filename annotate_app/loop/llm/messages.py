"""What is said to a language model, and reading its reply."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from annotate_app.loop.jobs import Failure
from annotate_app.loop.pictures import Picture

_Shape = TypeVar("_Shape", bound=BaseModel)
_EXCERPT = 120


class Message(NamedTuple):
    role: str
    parts: Sequence[str | Picture]


class LanguageModel(Protocol):
    sees: bool  # pictures

    def reply(self, messages: Sequence[Message], seed: int = 0) -> str: ...


def storable(text: str) -> str:
    """A model or a server may send NULs and half emoji, which a database refuses."""
    return re.sub("[\x00\ud800-\udfff]", "\ufffd", text)


def excerpt(text: str) -> str:
    text = " ".join(storable(text).split())
    return text[:_EXCERPT] + "…" * (len(text) > _EXCERPT)


def _no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise Failure("the reply gives one field twice")
    return {key: storable(v) if isinstance(v, str) else v for key, v in found.items()}


def parse(reply: str, shape: type[_Shape]) -> _Shape:
    """The reply's one JSON object, whatever prose, code fence or thinking surrounds it.

    Broken JSON is not repaired: a guess at a score is worse than no score.
    """
    text = reply.rpartition("</think>")[2]
    try:
        body = text[text.index("{") : text.rindex("}") + 1]
        found = json.loads(body, strict=False, object_pairs_hook=_no_repeats)
    except (ValueError, RecursionError):
        raise Failure(f"the reply is not the JSON asked for: {excerpt(reply)!r}") from None
    try:
        return shape.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise Failure(f"the reply cannot be used, at {excerpt(place)}: {first['msg']}") from None
