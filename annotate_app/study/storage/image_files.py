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
    """An image file that can be read.

    A file that the study already holds is not decoded again, so it has only its `sha256`.
    """

    sha256: str
    pixels: str = ""
    size: tuple[int, int] = (0, 0)


@dataclass(frozen=True, slots=True)
class Unusable:
    """An image file whose `problem` is that it is `missing` or `unreadable`."""

    problem: str
    detail: str = ""


def pixel_hash(picture: Image.Image) -> str:
    """Return a hash of a picture's size and pixels, which its file's metadata does not change."""
    return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()


def _inspect(path: Path, known: set[str]) -> Inspected | Unusable:
    """Hash an image file and, unless its hash is in `known`, decode it."""
    try:
        content = pictures.read_bytes(path)
        sha256 = hashlib.sha256(content).hexdigest()
        if sha256 in known:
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
    """Inspect image files in parallel, and return the result for each path.

    `known` holds the hashes of the files that the study already has.
    """
    distinct = list(dict.fromkeys(paths))  # each path once, in order
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        results = pool.map(lambda path: _inspect(path, known), distinct)
        return dict(zip(progress(distinct, "Checking images"), results, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def stored_name(sha256: str, source: Path) -> str:
    """Return the path, within the study, at which a file with this hash is kept."""
    return f"images/{sha256[:2]}/{sha256}{source.suffix.lower()}"


def write(target: Path, content: bytes) -> None:
    """Write a file so that it appears whole or not at all."""
    with draft_of(target) as draft:
        draft.write_bytes(content)


def copy_in(source: Path, target: Path, sha256: str) -> None:
    """Copy a file into the study, and refuse it if it changed after it was inspected."""
    content = source.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise AnnotateError(f"{source} changed during the import. Import again once it is written.")
    write(target, content)


def read_stored(path: Path, sha256: str) -> bytes:
    """Return a stored file's bytes, and refuse them if they no longer have their hash."""
    content = pictures.read_bytes(path)
    if hashlib.sha256(content).hexdigest() != sha256:
        raise pictures.Unreadable("changed since it was stored")
    return content


def blind_png(folder: Path, file: File) -> bytes:
    """Return a picture as a PNG with no metadata, the one format that raters get.

    The result is kept in the study's `cache/` folder, which may be deleted at any time.
    """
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
    """Return a JPEG of at most `side` pixels each way, or None if there is no file to show."""
    if stored is None:
        return None
    try:
        picture = pictures.decode(folder / stored)
    except (FileNotFoundError, pictures.Unreadable):
        return None
    picture.thumbnail((side, side))
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=85)
    return stream.getvalue()
