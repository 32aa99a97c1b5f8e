"""Searching through the study's record, so that one query has one answer for ever."""

import hashlib
import json
from typing import Any, NamedTuple, Protocol

from annotate_app.db.models import File, Recording
from annotate_app.formats.pictures import Unreadable
from annotate_app.loop.jobs import Failure
from annotate_app.loop.llm.messages import storable
from annotate_app.loop.pictures import Picture, add_file, write_file
from annotate_app.study.folder import StudyFolder

_LONGEST = 1500  # characters of a passage that a reasoner and a rater are shown


class Hit(NamedTuple):
    kind: str  # web or image
    title: str
    text: str
    link: str
    sha256: str = ""  # of a picture, once downloaded
    problem: str = ""  # why it was not


class Source(Protocol):
    name: str

    def search(self, kind: str, query: str, most: int) -> list[Hit]: ...

    def fetch(self, link: str) -> bytes: ...


class Searcher:
    """With no source, it answers from the record alone."""

    def __init__(
        self, study: StudyFolder, name: str, source: Source | None, allow_private: bool
    ) -> None:
        self._study, self._source = study, source
        self._scope = {"source": name, "allow_private": allow_private}

    def _download(self, source: Source, hit: Hit) -> tuple[Hit, File | None]:
        text = storable(hit.text[:_LONGEST])
        hit = hit._replace(title=storable(hit.title[:200]), text=text, link=storable(hit.link))
        if hit.kind != "image":
            return hit, None
        try:
            file = write_file(self._study, source.fetch(hit.link))
        except (Failure, Unreadable) as error:
            return hit._replace(problem=str(error)), None
        return hit._replace(sha256=file.sha256), file

    def search(self, kind: str, query: str, most: int) -> list[Hit]:
        request: dict[str, Any] = {**self._scope, "type": kind, "query": query, "num": most}
        key = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        with self._study.db.read() as session:
            recording = session.get(Recording, key)
        if recording is None:
            if (source := self._source) is None:
                raise Failure(f"the search for {query!r} was never recorded")
            found = [self._download(source, hit) for hit in source.search(kind, query, most)]
            if found and all(hit.problem for hit, _ in found):
                # Recorded, an outage would pass for a search that finds nothing.
                raise Failure(f"no picture for {query!r} could be fetched: {found[0][0].problem}")
            with self._study.db.write() as session:
                if (recording := session.get(Recording, key)) is None:
                    reply = {"hits": [hit._asdict() for hit, _ in found]}
                    session.add(recording := Recording(key=key, request=request, reply=reply))
                    for file in filter(None, (file for _, file in found)):
                        add_file(session, file)
        return [Hit(**hit) for hit in recording.reply["hits"]]

    def picture(self, hit: Hit) -> Picture:
        with self._study.db.read() as session:
            return Picture.of(self._study, session.get_one(File, hit.sha256))
