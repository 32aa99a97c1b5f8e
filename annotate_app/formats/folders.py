"""Folders of images: `<system>/<prompt_id>.png`, or `<system>/<prompt_id>/<sample>.png`."""

from pathlib import Path

from annotate_app.errors import AnnotateError
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import is_image, visible
from annotate_app.records import Batch, ImageKey, ImageRecord, Origin

_NOT_SYSTEMS = ("references", "refs", "results", "lanes")


def _read_system(folder: Path, system: str, references: set[Path], batch: Batch) -> None:
    for entry in visible(folder):
        for path in visible(entry) if entry.is_dir() else [entry]:
            if is_image(path) and not path.is_dir() and path not in references:
                prompt, sample = (entry.name, path.stem) if entry.is_dir() else (path.stem, "")
                key = ImageKey(prompt, system, sample)
                batch.images.append(ImageRecord(Origin(str(path)), key, path))


def read_folder(folder: Path, options: ReadOptions, batch: Batch) -> None:
    """One system's folder, or a folder of such folders, possibly inside `images`."""
    references = {r.path for prompt in batch.prompts for r in prompt.references or [] if r.path}
    if (folder / "images").is_dir():
        folder = folder / "images"
    entries = visible(folder)
    systems = [e for e in entries if e.is_dir() and e.name.casefold() not in _NOT_SYSTEMS]
    loose = [entry for entry in entries if is_image(entry) and entry not in references]
    if options.system and not any(entry.name == options.system for entry in systems):
        _read_system(folder, options.system, references, batch)
    elif len(loose) > len(systems):
        if (name := folder.resolve().name) == "images":
            raise AnnotateError(f"{folder}: which system made these images? Pass --system NAME.")
        _read_system(folder, name, references, batch)
    else:
        batch.skipped += [("in no system's folder", str(path)) for path in loose]
        for system in systems:
            _read_system(system, system.name, references, batch)
