"""Paths that a file names."""

import os
from pathlib import Path

from annotate_app.records import Origin

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif")


def is_image(name: str | Path) -> bool:
    return str(name).lower().endswith(IMAGE_SUFFIXES)


def beside(named: str, origin: Origin) -> Path:
    """A path as written on any system, taken relative to the file that names it."""
    return Path(origin.file).parent / named.replace("\\", "/")


def inside(named: str, origin: Origin) -> Path:
    """Like `beside`, for a benchmark's references, which must stay inside its folder."""
    path, folder = beside(named, origin), Path(origin.file).parent
    # A hub's cache holds a benchmark as links into a store, so links inside the folder count too.
    lexical = Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100
    real = path.resolve()
    store = Path(origin.file).resolve().parent
    if not (lexical and (real.is_relative_to(folder.resolve()) or real.parent == store)):
        raise origin.error(
            f"the reference {named!r} lies outside the benchmark's folder. Move it inside, "
            "and give its path relative to this file."
        )
    return path


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without what editors and archivers leave behind."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__MACOSX")))
