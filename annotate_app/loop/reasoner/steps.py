"""Gate, filter and integrate (SearchGen, arXiv 2607.05382), as one conversation.

With several hops it may search again on what it learned (Gen-Searcher, arXiv 2603.28767).
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, StrictInt, StringConstraints

from annotate_app.loop.jobs import Failure
from annotate_app.loop.llm.messages import LanguageModel, Message, parse
from annotate_app.loop.pictures import Picture
from annotate_app.loop.reasoner.sources import Hit, Searcher

MAX_QUERIES = 3  # in each hop
ROLE = "You prepare requests for an image generator. Reply to each message with JSON alone."
GATE = """List what the generator may not know well enough to draw this request correctly.
A gap is critical if the image would be wrong without it, important if a detail would be, and \
otherwise minor. Search "image" for how something looks and "web" for a fact. Everyday subjects \
have no gaps.
{"gaps": [{"severity": "critical", "search": "image", "query": "..."}]}"""
AGAIN = 'List any gaps that remain or that these results opened, as before. If none: {"gaps": []}'
FILTER = """Keep the one result that fills the gap with the least else in it, or null if none does.
{"keep": 1}"""
INTEGRATE = """Rewrite the request for the generator. Keep all that it asks for, write out the facts \
found, and say what to take from each picture, by its number.
{"prompt": "..."}"""

_Folded = BeforeValidator(lambda word: str(word).strip().casefold())
_Filled = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Shape = TypeVar("_Shape", bound=BaseModel)


class _Gap(BaseModel):
    severity: Annotated[Literal["critical", "important", "minor"], _Folded]
    search: Annotated[Literal["web", "image"], _Folded] = "web"
    query: str = ""


class _Gaps(BaseModel):
    gaps: list[_Gap]


class _Choice(BaseModel):
    keep: StrictInt | None


class _Rewrite(BaseModel):
    prompt: _Filled


@dataclass
class Trail:
    """One prompt's whole trajectory."""

    refined_prompt: str
    messages: list[Message] = field(default_factory=list)
    searches: list[dict[str, Any]] = field(default_factory=list)
    kept: dict[Hit, str] = field(default_factory=dict)  # with the query that found each

    def note(self, hop: int, kind: str, query: str, hits: list[Hit], kept: Hit | None) -> None:
        results = [hit._asdict() for hit in hits]
        place = None if kept is None else hits.index(kept)
        self.searches.append(
            {"hop": hop, "type": kind, "query": query, "results": results, "kept": place}
        )
        if kept and all(
            (kept.sha256 or kept.text) != (old.sha256 or old.text) for old in self.kept
        ):
            self.kept[kept] = query


def _opening(request: str) -> list[Message]:
    return [Message("system", [ROLE]), Message("user", [f"Request: {request}", GATE])]


def without_search(request: str) -> Trail:
    """Told as the gate's own decision, so that fine-tuning can learn it."""
    return Trail(request, [*_opening(request), Message("assistant", [json.dumps({"gaps": []})])])


def blind(request: str, searcher: Searcher, results: int) -> Trail:
    """Always search for the request itself, and keep each top hit."""
    trail = Trail(request)
    for kind in ("web", "image"):
        hits = searcher.search(kind, request, results)
        trail.note(1, kind, request, hits, next((hit for hit in hits if not hit.problem), None))
    trail.refined_prompt = "\n".join(
        [request, *(hit.text for hit in trail.kept if hit.kind == "web")]
    )
    return trail


class Reasoning:
    def __init__(self, request: str, model: LanguageModel, searcher: Searcher, seed: int) -> None:
        self._model, self._searcher, self._seed = model, searcher, seed
        self._trail = Trail(request, _opening(request))

    def _ask(self, shape: type[_Shape], *parts: str | Picture) -> _Shape:
        messages = self._trail.messages
        messages += [Message("user", parts)] if parts else []
        reply = self._model.reply(messages, self._seed + len(messages))
        messages.append(Message("assistant", [reply.strip()]))
        return parse(reply, shape)

    def _queries(self, *parts: str) -> Sequence[tuple[str, str]]:
        gaps = sorted(self._ask(_Gaps, *parts).gaps, key=lambda gap: gap.severity != "critical")
        wanted = [(gap.search, gap.query.strip()) for gap in gaps if gap.severity != "minor"]
        if not all(query for _, query in wanted):
            raise Failure("the reply names a gap with no query")
        made = {(one["type"], one["query"]) for one in self._trail.searches}
        return [one for one in dict.fromkeys(wanted) if one not in made][:MAX_QUERIES]

    def _listed(self, hits: list[Hit]) -> Iterator[str | Picture]:
        for number, hit in enumerate(hits, 1):
            yield f"{number}. " + ": ".join(filter(None, (hit.title, hit.text)))
            if hit.sha256 and self._model.sees:
                yield self._searcher.picture(hit)

    def _filter(self, query: str, hits: list[Hit]) -> Hit | None:
        if not (usable := [hit for hit in hits if not hit.problem]):
            return None
        keep = self._ask(_Choice, f"Results for: {query}", *self._listed(usable), FILTER).keep
        if keep is not None and not 1 <= keep <= len(usable):
            raise Failure(f"the reply keeps result {keep} of {len(usable)}")
        return None if keep is None else usable[keep - 1]

    def _integrate(self) -> str:
        kept = self._trail.kept
        pictures = [query for hit, query in kept.items() if hit.kind == "image"]
        lines = [f"Picture {number} shows: {query}" for number, query in enumerate(pictures, 1)]
        lines += [f"Fact: {hit.text}" for hit in kept if hit.kind == "web"]
        return self._ask(_Rewrite, *lines, INTEGRATE).prompt

    def run(self, hops: int, results: int) -> Trail:
        trail = self._trail
        for hop in range(1, hops + 1):
            if not (queries := self._queries(*[AGAIN] * (hop > 1))):
                break
            for kind, query in queries:
                hits = self._searcher.search(kind, query, results)
                trail.note(hop, kind, query, hits, self._filter(query, hits))
        if trail.kept:
            trail.refined_prompt = self._integrate()
        return trail
