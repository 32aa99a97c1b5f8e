"""Recognises what a path holds and sends it to its reader."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.formats import folders, plain, scores, searchgen, tables
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import is_image, visible
from annotate_app.records import Batch, ImageKey, ImageRecord, Origin, fold

Reader = Callable[[Path, ReadOptions, Batch], None]
TableReader = Callable[[tables.Table, ReadOptions, Batch], None]


def _from_table(reader: TableReader) -> Reader:
    return lambda path, options, batch: reader(
        tables.read_table(path, options.columns), options, batch
    )


FORMATS: dict[str, Reader] = {
    "prompts": _from_table(plain.read_prompts),
    "images": _from_table(plain.read_images),
    "scores": _from_table(scores.read_scores),
    "folder": folders.read_folder,
    "searchgen-metadata": searchgen.read_metadata,
    "searchgen-predictions": _from_table(plain.read_images),
    "searchgen-results": searchgen.read_results,
}


def read_any_table(table: tables.Table, options: ReadOptions, batch: Batch) -> None:
    """A table may hold several things at once, such as each image beside its prompt's text."""
    has_scores = table.has("score") or table.has("rater")
    has_images = table.has("image") and (table.has("system") or not table.has("prompt"))
    has_images |= table.has("image") and bool(options.system)
    if table.has("prompt") and (has_scores or has_images):
        plain.read_prompts(table.only("prompt_id", "prompt"), options, batch)
    elif table.has("prompt"):
        plain.read_prompts(table, options, batch)
    elif not (has_scores or has_images):
        raise tables.NotATable(
            f"{table.source}: no prompt, image or score column among "
            f"{listing(table.headers, 12)}. Name one with --column NAME=HEADER."
        )
    if has_images:
        plain.read_images(table, options, batch)
    if has_scores:
        scores.read_scores(table, options, batch)


def _read_file(path: Path, options: ReadOptions, batch: Batch) -> None:
    if path.match(searchgen.RESULT_PATTERN):
        searchgen.read_results(path, options, batch)
    elif searchgen.is_metadata(path):
        searchgen.read_metadata(path, options, batch)
    elif is_image(path):
        key = ImageKey(path.stem, options.system or path.absolute().parent.name)
        batch.images.append(ImageRecord(Origin(str(path)), key, path))
    else:
        read_any_table(tables.read_table(path, options.columns), options, batch)


def _read_directory(folder: Path, options: ReadOptions, batch: Batch) -> None:
    for path in visible(folder):
        if path.is_dir() or is_image(path) or path.match(searchgen.RESULT_PATTERN):
            continue
        try:
            if path.suffix.lower() not in tables.SUFFIXES:
                raise tables.NotATable
            _read_file(path, options, batch)
        except tables.NotATable:
            batch.skipped.append(("not a table of prompts, images or scores", str(path)))
    if not batch.images:
        folders.read_folder(folder, options, batch)
    searchgen.read_results(folder, options, batch)


def _only(name: str, found: set[str], flag: str) -> Callable[[str], bool]:
    """Which names `--system` or `--judge` keeps: the only one, to be renamed, or else its own."""
    if len(found) > 1 and name not in found:
        raise AnnotateError(
            f"{flag} {name}: the input holds several ({listing(sorted(found))}). "
            f"Name one of them, or leave {flag} out to import all."
        )
    return lambda other: len(found) == 1 or other == name


def _apply_system(batch: Batch, name: str) -> None:
    keys = [r.key for r in batch.images] + [r.image for r in batch.scores]
    keys += [r.image for r in batch.failures]
    keep = _only(name, {key.system for key in keys}, "--system")
    batch.images = [
        replace(r, key=r.key._replace(system=name)) for r in batch.images if keep(r.key.system)
    ]
    batch.scores = [
        replace(r, image=r.image._replace(system=name))
        for r in batch.scores
        if keep(r.image.system)
    ]
    batch.failures = [
        replace(r, image=r.image._replace(system=name))
        for r in batch.failures
        if keep(r.image.system)
    ]


def _apply_judge(batch: Batch, name: str) -> None:
    keep = _only(name, {r.rater for r in batch.scores if r.kind == "judge"}, "--judge")
    batch.scores = [
        r if r.kind == "human" or r.rater == name else replace(r, rater=name)
        for r in batch.scores
        if r.kind == "human" or keep(r.rater)
    ]


def read(path: Path, options: ReadOptions, format_name: str | None = None) -> Batch:
    """Everything in a file, or in a folder and the folders that belong with it."""
    if not path.exists():
        raise AnnotateError(f"{path}: no such file or folder.")
    readers = {fold(name): reader for name, reader in FORMATS.items()}
    readers |= dict.fromkeys(
        ("auto", "searchgen", "csv"), _read_directory if path.is_dir() else _read_file
    )
    reader = readers.get(fold(format_name or "auto"))
    if reader is None:
        raise AnnotateError(f"--format {format_name}: {suggest(str(format_name), FORMATS)}")
    batch = Batch()
    reader(path, options, batch)
    if options.system:
        _apply_system(batch, options.system)
    if options.judge:
        _apply_judge(batch, options.judge)
    if not (batch.prompts or batch.images or batch.scores or batch.failures):
        raise AnnotateError(f"{path}: found no prompts, images or scores to import.")
    return batch
