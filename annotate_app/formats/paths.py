"""Paths that a file names."""

import os
from pathlib import Path, PurePath, PureWindowsPath

from annotate_app.records import Origin

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif")


def is_image(name: str | Path) -> bool:
    return str(name).lower().endswith(IMAGE_SUFFIXES)


def beside(named: str, origin: Origin) -> Path:
    """A path as written on any system, taken relative to the file that names it."""
    return Path(origin.file).parent / named.replace("\\", "/")


def rehomed(named: str, origin: Origin) -> str:
    """An absolute path from another machine, as a path under the file that names it."""
    written, folder = PureWindowsPath(named), Path(origin.file).parent  # takes either slash
    if not written.anchor:
        return named
    tails = [Path(*written.parts[start:]) for start in range(1, len(written.parts) - 1)]
    if found := next((tail for tail in tails if (folder / tail).is_file()), None):
        return str(found)
    return named if Path(named).exists() or not tails else str(tails[0])  # reported as missing


def system_of(folder: PurePath) -> str:
    """The system that a folder of results is named after."""
    generic = folder.name.casefold() in ("images", "samples", "")
    return (folder.parent.name if generic else "") or folder.name or "system"


def inside(named: str, origin: Origin, folder: Path | None = None) -> Path:
    """Like `beside`, for a benchmark's references, which must stay inside its folder."""
    folder = folder or Path(origin.file).parent
    path = folder / named.replace("\\", "/")
    # A hub's cache holds a benchmark as links into a store, so links inside the folder count too.
    lexical = Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100
    real = path.resolve()
    store = Path(origin.file).resolve().parent
    held = real.is_relative_to(folder.resolve()) or real.parent == store
    if PureWindowsPath(named).drive or not (lexical and held):
        raise origin.error(
            f"the reference {named!r} lies outside the benchmark's folder. Move it inside, "
            "and give its path relative to this file."
        )
    return path


def visible(folder: Path) -> list[Path]:
    """A folder's entries in order, without what editors and archivers leave behind."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__MACOSX")))
