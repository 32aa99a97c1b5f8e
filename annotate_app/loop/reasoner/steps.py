"""The reasoner's three steps on one prompt, as one conversation (SearchGen, arXiv 2607.05382).

Gate: list what the generator may not know, as search queries. Filter: keep one result of each
search, or none. Integrate: rewrite the prompt with what was kept. A hop is one round of gate and
filter. With several hops it may search again on what it learned (Gen-Searcher, arXiv 2603.28767).
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, StrictInt, StringConstraints

from annotate_app.loop.jobs import Failure
from annotate_app.loop.llm.messages import LanguageModel, Message, parse_reply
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

_IgnoreCase = BeforeValidator(lambda word: str(word).strip().casefold())
_NonBlank = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Reply = TypeVar("_Reply", bound=BaseModel)


class _Gap(BaseModel):
    """Something that the generator may not know, and how to search for it."""

    severity: Annotated[Literal["critical", "important", "minor"], _IgnoreCase]
    search: Annotated[Literal["web", "image"], _IgnoreCase] = "web"
    query: str = ""


class _Gaps(BaseModel):
    """The model's reply in the gate step."""

    gaps: list[_Gap]


class _Choice(BaseModel):
    """The model's reply in the filter step: the number of a result, counted from 1."""

    keep: StrictInt | None


class _Rewrite(BaseModel):
    """The model's reply in the integrate step."""

    prompt: _NonBlank


class _Search(NamedTuple):
    """A search that the model asked for."""

    kind: str  # web or image
    query: str


@dataclass
class Trail:
    """One prompt's trajectory before it is stored: the conversation, searches and rewrite."""

    refined_prompt: str
    messages: list[Message] = field(default_factory=list)
    searches: list[dict[str, Any]] = field(default_factory=list)
    kept: dict[Hit, str] = field(default_factory=dict)  # each hit, with the query that found it

    def add_search(
        self, hop: int, kind: str, query: str, hits: list[Hit], chosen: Hit | None
    ) -> None:
        """Add a search, and keep its chosen hit unless that picture or passage is kept already."""
        results = [hit._asdict() for hit in hits]
        position = None if chosen is None else hits.index(chosen)
        self.searches.append(
            {"hop": hop, "type": kind, "query": query, "results": results, "kept": position}
        )
        kept_contents = {_content_of(hit) for hit in self.kept}
        if chosen is not None and _content_of(chosen) not in kept_contents:
            self.kept[chosen] = query


def _content_of(hit: Hit) -> str:
    """Return what makes two hits the same: a picture's hash, or a passage's text."""
    return hit.sha256 or hit.text


def _opening_messages(request: str) -> list[Message]:
    return [Message("system", [ROLE]), Message("user", [f"Request: {request}", GATE])]


def without_search(request: str) -> Trail:
    """Return the trajectory of a prompt that is left as it is, with no search.

    It is written as if the model had found no gaps, so that fine-tuning can learn that decision.
    """
    no_gaps = Message("assistant", [json.dumps({"gaps": []})])
    return Trail(request, [*_opening_messages(request), no_gaps])


def blind_search(request: str, searcher: Searcher, results: int) -> Trail:
    """Search for the request itself, with no model, and keep the top passage and picture."""
    trail = Trail(request)
    for kind in ("web", "image"):
        hits = searcher.search(kind, request, results)
        top_hit = next((hit for hit in hits if not hit.problem), None)
        trail.add_search(1, kind, request, hits, top_hit)
    passages = [hit.text for hit in trail.kept if hit.kind == "web"]
    trail.refined_prompt = "\n".join([request, *passages])
    return trail


class Reasoning:
    """A model's conversation about one prompt, from the gate to the rewrite."""

    def __init__(self, request: str, model: LanguageModel, searcher: Searcher, seed: int) -> None:
        self._model = model
        self._searcher = searcher
        self._seed = seed
        self._trail = Trail(request, _opening_messages(request))

    def _tell(self, parts: list[str | Picture]) -> None:
        """Add a user's turn to the conversation."""
        self._trail.messages.append(Message("user", parts))

    def _get_reply(self, reply_class: type[_Reply]) -> _Reply:
        """Add the model's next turn to the conversation, and return it parsed."""
        messages = self._trail.messages
        reply = self._model.reply(messages, self._seed + len(messages))
        messages.append(Message("assistant", [reply.strip()]))
        return parse_reply(reply, reply_class)

    def _gate(self, hop: int) -> list[_Search]:
        """Ask the model for gaps, and return the new searches to make, the critical ones first."""
        if hop > 1:  # in the first hop, the opening messages have asked already
            self._tell([AGAIN])
        gaps = self._get_reply(_Gaps).gaps
        critical = [gap for gap in gaps if gap.severity == "critical"]
        important = [gap for gap in gaps if gap.severity == "important"]
        seen = {_Search(search["type"], search["query"]) for search in self._trail.searches}
        searches = []
        for gap in critical + important:
            search = _Search(gap.search, gap.query.strip())
            if not search.query:
                raise Failure("the reply names a gap with no query")
            if search not in seen:
                seen.add(search)
                searches.append(search)
        return searches[:MAX_QUERIES]

    def _numbered_results(self, hits: list[Hit]) -> Iterator[str | Picture]:
        """Yield a numbered line for each hit, followed by its picture if the model can see."""
        for number, hit in enumerate(hits, 1):
            caption = ": ".join(text for text in (hit.title, hit.text) if text)
            yield f"{number}. {caption}"
            if hit.sha256 and self._model.sees_pictures:
                yield self._searcher.picture(hit)

    def _filter(self, query: str, hits: list[Hit]) -> Hit | None:
        """Ask the model which hit to keep. Return None if it keeps none, or none is usable."""
        usable = [hit for hit in hits if not hit.problem]
        if not usable:
            return None
        self._tell([f"Results for: {query}", *self._numbered_results(usable), FILTER])
        number = self._get_reply(_Choice).keep
        if number is None:
            return None
        if not 1 <= number <= len(usable):
            raise Failure(f"the reply keeps result {number} of {len(usable)}")
        return usable[number - 1]

    def _integrate(self) -> str:
        """Ask the model to rewrite the prompt with the hits that were kept."""
        kept = self._trail.kept
        queries = [query for hit, query in kept.items() if hit.kind == "image"]
        pictures = [f"Picture {number} shows: {query}" for number, query in enumerate(queries, 1)]
        facts = [f"Fact: {hit.text}" for hit in kept if hit.kind == "web"]
        self._tell([*pictures, *facts, INTEGRATE])
        return self._get_reply(_Rewrite).prompt

    def run(self, hops: int, results: int) -> Trail:
        """Search in up to `hops` rounds, then rewrite the prompt if anything was kept.

        `results` is the number of hits to choose from in each search.
        """
        trail = self._trail
        for hop in range(1, hops + 1):
            searches = self._gate(hop)
            if not searches:
                break
            for kind, query in searches:
                hits = self._searcher.search(kind, query, results)
                chosen = self._filter(query, hits)
                trail.add_search(hop, kind, query, hits, chosen)
        if trail.kept:
            trail.refined_prompt = self._integrate()
        return trail
