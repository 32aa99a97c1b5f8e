"""Searches that are recorded in the study, so that one query always has the same answer."""

import hashlib
import json
from typing import Any, NamedTuple, Protocol

from annotate_app.db.models import File, Recording
from annotate_app.formats.pictures import Unreadable
from annotate_app.loop.jobs import Failure
from annotate_app.loop.llm.messages import storable
from annotate_app.loop.pictures import Picture, add_file, write_file
from annotate_app.study.folder import StudyFolder

# In characters: the most of a result that a reasoner and a rater are shown.
_MAX_PASSAGE_LENGTH = 1500
_MAX_TITLE_LENGTH = 200


class Hit(NamedTuple):
    """One search result: a passage or a picture.

    Recordings store its fields by name, and its `repr` goes into a corpus's hash. Renaming the
    class or a field would stop stored runs from resuming.
    """

    kind: str  # web or image
    title: str
    text: str
    link: str
    sha256: str = ""  # of a picture, once downloaded
    problem: str = ""  # why a picture could not be downloaded


class Source(Protocol):
    """Something to search: a local corpus or a search server."""

    name: str

    def search(self, kind: str, query: str, limit: int) -> list[Hit]:
        """Return up to `limit` passages (kind "web") or pictures ("image"), the best first."""

    def fetch(self, link: str) -> bytes:
        """Return the content of a picture that a search found. Raises Failure if it cannot."""


class Searcher:
    """A source with the study's recordings in front of it. With no source, it only replays them."""

    def __init__(
        self, study: StudyFolder, source_name: str, source: Source | None, allow_private: bool
    ) -> None:
        self._study = study
        self._source_name = source_name
        self._source = source
        self._allow_private = allow_private

    def _download(self, source: Source, hit: Hit) -> tuple[Hit, File | None]:
        """Return a hit in the form that is recorded, with its picture's file if it has one."""
        hit = hit._replace(
            title=storable(hit.title[:_MAX_TITLE_LENGTH]),
            text=storable(hit.text[:_MAX_PASSAGE_LENGTH]),
            link=storable(hit.link),
        )
        if hit.kind != "image":
            return hit, None
        try:
            file = write_file(self._study, source.fetch(hit.link))
        except (Failure, Unreadable) as error:
            return hit._replace(problem=str(error)), None
        return hit._replace(sha256=file.sha256), file

    def _search_and_record(self, key: str, request: dict[str, Any]) -> Recording:
        """Send a request to the source, and record its hits and their pictures under `key`."""
        query = request["query"]
        if self._source is None:
            raise Failure(f"the search for {query!r} was never recorded")
        hits = []
        files = []
        for result in self._source.search(request["type"], query, request["num"]):
            hit, file = self._download(self._source, result)
            hits.append(hit)
            if file is not None:
                files.append(file)
        if hits and all(hit.problem for hit in hits):
            # If this were recorded, an outage would pass for a search that finds nothing.
            raise Failure(f"no picture for {query!r} could be fetched: {hits[0].problem}")
        with self._study.db.write() as session:
            recording = session.get(Recording, key)  # another worker may have been quicker
            if recording is None:
                reply = {"hits": [hit._asdict() for hit in hits]}
                recording = Recording(key=key, request=request, reply=reply)
                session.add(recording)
                for file in files:
                    add_file(session, file)
        return recording

    def search(self, kind: str, query: str, limit: int) -> list[Hit]:
        """Return the recorded hits of a search, making the search first if it is new."""
        # Stored recordings are found by a hash of this, so its keys and their order must stay.
        request = {
            "source": self._source_name,
            "allow_private": self._allow_private,
            "type": kind,
            "query": query,
            "num": limit,
        }
        key = hashlib.sha256(json.dumps(request).encode()).hexdigest()
        with self._study.db.read() as session:
            recording = session.get(Recording, key)
        if recording is None:
            recording = self._search_and_record(key, request)
        return [Hit(**fields) for fields in recording.reply["hits"]]

    def picture(self, hit: Hit) -> Picture:
        """Return the stored picture of a hit that was downloaded."""
        with self._study.db.read() as session:
            return Picture.from_file(self._study, session.get_one(File, hit.sha256))
