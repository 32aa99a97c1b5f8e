"""Image files: kept as imported under their hash, and shown to raters as bare PNG."""

import hashlib
import io
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from annotate_app.atomic import draft_of
from annotate_app.db.models import File
from annotate_app.errors import AnnotateError
from annotate_app.formats import pictures
from annotate_app.formats.options import Progress

_WORKERS = min(8, os.cpu_count() or 1)


@dataclass(frozen=True, slots=True)
class Inspected:
    """A readable file. One that the study already holds is not decoded again."""

    sha256: str
    pixels: str = ""
    size: tuple[int, int] = (0, 0)


@dataclass(frozen=True, slots=True)
class Unusable:
    problem: str
    detail: str = ""


def pixel_hash(picture: Image.Image) -> str:
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def _inspect(path: Path, known: set[str]) -> Inspected | Unusable:
    try:
        content = pictures.read_bytes(path)
        if (sha256 := hashlib.sha256(content).hexdigest()) in known:
            return Inspected(sha256)
        picture = pictures.decode(io.BytesIO(content))
    except FileNotFoundError:
        return Unusable("missing")
    except (pictures.Unreadable, OSError) as error:
        return Unusable("unreadable", str(error))
    return Inspected(sha256, pixel_hash(picture), picture.size)


def inspect_all(
    paths: Iterable[Path], known: set[str], progress: Progress
) -> dict[Path, Inspected | Unusable]:
    distinct = list(dict.fromkeys(paths))
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        results = pool.map(lambda path: _inspect(path, known), distinct)
        return dict(zip(progress(distinct, "Checking images"), results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def stored_name(sha256: str, source: Path) -> str:
    return f"images/{sha256[:2]}/{sha256}{source.suffix.lower()}"


def write(target: Path, content: bytes) -> None:
    with draft_of(target) as draft:
        draft.write_bytes(content)


def copy_in(source: Path, target: Path, sha256: str) -> None:
    content = source.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise AnnotateError(f"{source} changed during the import. Import again once it is written.")
    write(target, content)


def read_stored(path: Path, sha256: str) -> bytes:
    content = pictures.read_bytes(path)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise pictures.Unreadable("changed since it was stored")
    return content


def blind_png(folder: Path, file: File) -> bytes:
    """The picture in the one format that raters get. `cache/` may be deleted at any time."""
    cached = folder / "cache" / file.pixels[:2] / f"{file.pixels}.png"
    with suppress(FileNotFoundError):
        return cached.read_bytes()
    content = read_stored(folder / file.path, file.sha256)
    stream = io.BytesIO()
    pictures.decode(io.BytesIO(content)).save(stream, "PNG", compress_level=1)
    with suppress(OSError):  # a full disk costs only speed
        write(cached, stream.getvalue())
    return stream.getvalue()


def thumbnail(folder: Path, stored: str | None, side: int) -> bytes | None:
    """A JPEG, or None where there is no file to show."""
    if stored is None:
        return None
    try:
        picture = pictures.decode(folder / stored)
    except (FileNotFoundError, pictures.Unreadable):
        return None
    picture.thumbnail((side, side))
    picture.save(stream := io.BytesIO(), "JPEG", quality=85)
    return stream.getvalue()
