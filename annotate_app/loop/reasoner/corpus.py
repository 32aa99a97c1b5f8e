"""A local corpus of passages and pictures, ranked by BM25 in English and Chinese."""

import hashlib
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import bm25s
import Stemmer

from annotate_app.errors import AnnotateError
from annotate_app.formats import pictures
from annotate_app.formats.paths import inside, is_image, visible
from annotate_app.formats.table_files import read_tables
from annotate_app.formats.tables import Table, from_records
from annotate_app.formats.text import JSON_SUFFIXES, Unrecognised, json_records, read_text
from annotate_app.loop.jobs import Failure
from annotate_app.loop.reasoner.sources import Hit

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_TEXTS, _TABLES = (".txt", ".md"), (".csv", ".tsv", ".xlsx", ".parquet", *JSON_SUFFIXES)
_COLUMNS = {"prompt_id": "title", "prompt": "text"}  # under the names that find a header
_STEMMER, _STEMMING = Stemmer.Stemmer("english"), threading.Lock()


def terms(text: str) -> list[str]:
    """Stems of words; for Chinese, which has no spaces, each character and each pair."""
    text = unicodedata.normalize("NFKC", text).casefold()
    words = re.findall(rf"[^\W_{_HAN}]+", text)
    with _STEMMING:
        found: list[str] = _STEMMER.stemWords(
            [w for w in words if w not in bm25s.stopwords.STOPWORDS_EN]
        )
    for run in re.findall(f"[{_HAN}]+", text):
        found += [*run, *map("".join, pairwise(run))]
    return found


def _tables(path: Path) -> list[Table]:
    tables = []
    if path.suffix.lower() in JSON_SUFFIXES:
        tables = [from_records(json_records(path), _COLUMNS)]
    else:
        with suppress(Unrecognised):  # its message names a benchmark's columns
            tables = read_tables(path, _COLUMNS, [])
    if not tables or not all(table.has("prompt") or table.has("image") for table in tables):
        raise AnnotateError(f"{path}: a corpus table needs `title`, and `text` or `image`.")
    return tables


def _rows(path: Path, root: Path) -> Iterator[Hit]:
    for table in _tables(path):
        for origin, row in table.records():
            title, text, image = (row.get(name, "") for name in ("prompt_id", "prompt", "image"))
            if image:
                link = inside(image, origin).relative_to(root).as_posix()
                yield Hit("image", title, text, link)
            elif text:
                yield Hit(
                    "web", title, text, f"{path.relative_to(root).as_posix()}, row {origin.row}"
                )


def _read(path: Path, root: Path) -> Iterator[Hit]:
    link, title = path.relative_to(root).as_posix(), path.stem.replace("_", " ")
    if path.is_dir():
        for entry in visible(path):
            yield from _read(entry, root)
    elif is_image(path):
        yield Hit("image", title, "", link)
    elif path.suffix.lower() in _TEXTS:
        paragraphs = re.split(r"\n\s*\n", "\n".join(read_text(path).splitlines()))
        yield from (
            Hit("web", title, " ".join(one.split()), link) for one in paragraphs if one.strip()
        )
    elif path.suffix.lower() in _TABLES:
        yield from _rows(path, root)


class Corpus:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise AnnotateError(f"{path}: there is no such corpus. Give a folder or a table.")
        self._root = path if path.is_dir() else path.parent
        read = list(_read(path, self._root))
        # A picture that a table describes is not also found by its file name.
        described = {
            hit.link: hit for hit in sorted(read, key=self._from_table) if hit.kind == "image"
        }
        hits = [hit for hit in read if hit.kind == "web"] + list(described.values())
        self._shelves: dict[str, tuple[list[Hit], bm25s.BM25]] = {}
        for kind in ("web", "image"):
            if own := {
                hit: found
                for hit in hits
                if hit.kind == kind and (found := terms(f"{hit.title} {hit.text}"))
            }:
                (index := bm25s.BM25()).index(list(own.values()), show_progress=False)
                self._shelves[kind] = list(own), index
        if not self._shelves:
            raise AnnotateError(f"{path} holds no passage and no picture to search.")
        digest = hashlib.sha256(repr(hits).encode())
        for link in described:
            if (self._root / link).is_file():
                digest.update(self.fetch(link))
        self.name = f"corpus sha256:{digest.hexdigest()[:16]}"

    @staticmethod
    def _from_table(hit: Hit) -> bool:
        return bool(hit.text) or hit.title != Path(hit.link).stem.replace("_", " ")

    def search(self, kind: str, query: str, most: int) -> list[Hit]:
        if kind not in self._shelves or not (wanted := terms(query)):
            return []
        hits, index = self._shelves[kind]
        scores = index.get_scores(wanted)
        return [hits[at] for at in (-scores).argsort(kind="stable")[:most] if scores[at] > 0]

    def fetch(self, link: str) -> bytes:
        try:
            return pictures.read_bytes(self._root / link)
        except (OSError, pictures.Unreadable):
            raise Failure("the file is missing or too large") from None
