"""Finding the files and folders that an input names."""

import os
from pathlib import Path, PurePath, PureWindowsPath

from annotate_app.records import Origin

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".avif")


def is_image(name: str | Path) -> bool:
    """Tell whether a file name ends like an image's. The file is not opened."""
    return str(name).lower().endswith(IMAGE_SUFFIXES)


def beside(named: str, origin: Origin) -> Path:
    """Resolve a path, written with either slash, against the file that names it."""
    return Path(origin.file).parent / named.replace("\\", "/")


def rehomed(named: str, origin: Origin) -> str:
    """Turn an absolute path from another machine into a path under the file that names it.

    The longest ending of the path that exists there is taken. A relative path is left as it is.
    """
    written = PureWindowsPath(named)  # takes either slash
    if not written.anchor:
        return named
    folder = Path(origin.file).parent
    endings = [Path(*written.parts[start:]) for start in range(1, len(written.parts) - 1)]
    for ending in endings:
        if (folder / ending).is_file():
            return str(ending)
    if Path(named).exists() or not endings:
        return named
    return str(endings[0])  # which the import will report as missing


def system_of(folder: PurePath) -> str:
    """Name a system after its folder of results, or after the parent of `images` or `samples`."""
    if folder.name.casefold() in ("images", "samples", "") and folder.parent.name:
        return folder.parent.name
    return folder.name or "system"


def inside(named: str, origin: Origin, folder: Path | None = None) -> Path:
    """Resolve a reference's path like `beside`, and refuse one outside the benchmark's folder."""
    folder = folder or Path(origin.file).parent
    path = folder / named.replace("\\", "/")
    # A hub's cache holds a benchmark as links into a store, so links inside the folder count too.
    named_inside = Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100
    real = path.resolve()
    store = Path(origin.file).resolve().parent
    stored_inside = real.is_relative_to(folder.resolve()) or real.parent == store
    if PureWindowsPath(named).drive or not (named_inside and stored_inside):
        raise origin.error(
            f"the reference {named!r} lies outside the benchmark's folder. Move it inside, "
            "and give its path relative to this file."
        )
    return path


def visible(folder: Path) -> list[Path]:
    """List a folder's entries in order, without what editors and archivers leave behind."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "~$", "__MACOSX")))
