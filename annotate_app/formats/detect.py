"""Recognises what a path holds and sends it to its reader."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotate_app.errors import AnnotateError, listing, suggest
from annotate_app.formats import (
    compbench,
    folders,
    geneval,
    knowgen,
    labelstudio,
    overrides,
    prompt_image_tables,
    scores,
    searchgen,
    searchgen_lanes,
    table_files,
    tables,
    wide,
    wise,
)
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.paths import is_image, visible
from annotate_app.formats.text import JSON_SUFFIXES, Records, Unrecognised, json_records
from annotate_app.records import Batch, ImageKey, ImageRecord, Origin, fold

Reader = Callable[[Path, ReadOptions, Batch], None]
TableReader = Callable[[tables.Table, ReadOptions, Batch], None]
RecordsReader = Callable[[Records, ReadOptions, Batch], None]

# Formats of JSON records, each known by the fields of a record.
_BY_FIELDS: list[tuple[Callable[[dict[str, Any]], bool], RecordsReader]] = [
    (searchgen.recognises, searchgen.read_metadata),
    (labelstudio.recognises, labelstudio.read),
    (knowgen.recognises, knowgen.read),
    (geneval.recognises, geneval.read),
    (compbench.recognises, compbench.read_results),
    (wise.recognises, wise.read),
]


def read_scores(table: tables.Table, options: ReadOptions, batch: Batch) -> None:
    scores.read_scores(wide.lengthen(table, options.judge, batch), options, batch)


def read_any_table(table: tables.Table, options: ReadOptions, batch: Batch) -> None:
    """A table may hold several things at once, such as each image beside its prompt's text."""
    has_scores = table.has("score") or table.has("rater")
    has_images = table.has("image") and (table.has("system") or not table.has("prompt"))
    has_images |= table.has("image") and bool(options.system)
    if not has_scores and table.has("system") and (numeric := wide.score_columns(table)):
        if has_images:  # beside an image, a number is as likely a setting as a score
            batch.notes.append(
                f"{table.source}: {listing(table.headers[index] for index in numeric)} were not "
                "read. If they are raters, import the file again with --format scores."
            )
        has_scores = not has_images
    if table.has("prompt") and (has_scores or has_images):
        prompt_image_tables.read_prompts(table.only("prompt_id", "prompt"), options, batch)
    elif table.has("prompt"):
        prompt_image_tables.read_prompts(table, options, batch)
    elif not (has_scores or has_images):
        raise Unrecognised(
            f"{table.source}: no prompt, image or score column among "
            f"{listing(table.headers, 12)}. Name one with --column NAME=HEADER."
        )
    if has_images:
        prompt_image_tables.read_images(table, options, batch)
    if has_scores:
        read_scores(table, options, batch)


def _as_tables(reader: TableReader, *, recognise: bool = False) -> Reader:
    def read_file(path: Path, options: ReadOptions, batch: Batch) -> None:
        if path.suffix.lower() in JSON_SUFFIXES:
            records = json_records(path, batch.notes)
            for recognises, read_records in _BY_FIELDS if recognise else ():
                if any(recognises(record) for _, record in records[:20]):
                    return read_records(records, options, batch)
            found = [tables.from_records(records, options.columns)]
        else:
            found = table_files.read_tables(path, options.columns, batch.notes)
        for table in found:
            batch.headers.update(table.headers)
            reader(table, options, batch)
        return None

    return read_file


def read_file(path: Path, options: ReadOptions, batch: Batch, on_table: TableReader) -> None:
    """A benchmark's JSON records, or else whatever tables the file holds."""
    if not path.is_file():
        raise AnnotateError(f"{path}: no such file.")
    _as_tables(on_table, recognise=True)(path, options, batch)


def _read_file(path: Path, options: ReadOptions, batch: Batch, *, named: bool = True) -> None:
    if path.match(searchgen.RESULT_PATTERN):
        searchgen.read_results(path, options, batch)
    elif is_image(path):
        key = ImageKey(path.stem, options.system or path.absolute().parent.name)
        batch.images.append(ImageRecord(Origin(str(path)), key, path))
    else:
        try:
            read_file(path, options, batch, read_any_table)
        except Unrecognised:
            if not compbench.is_list(path, named=named):
                raise
            compbench.read_list(path, options, batch)


def _read_files(folder: Path, options: ReadOptions, batch: Batch) -> None:
    for path in [*visible(folder), *sorted(folder.glob("annotation_*/vqa_result.json"))]:
        if path.is_dir() or is_image(path) or path.match(searchgen.RESULT_PATTERN):
            continue
        try:
            if path.suffix.lower() not in (*table_files.SUFFIXES, *JSON_SUFFIXES):
                raise Unrecognised(str(path))
            _read_file(path, options, batch, named=False)
        except Unrecognised as error:
            batch.skipped.append(("file that was not recognised", str(error)))


def _layout(folder: Path, options: ReadOptions) -> Reader | None:
    """The reader of a folder that a benchmark's own scripts laid out."""
    if geneval.prompt_folders(folder):
        return geneval.read_folder
    images = compbench.images_in(folder)
    plain_id = images and images[0].path.stem in options.known_prompts()
    return compbench.read_folder if images and not plain_id else None


def _is_run(folder: Path, options: ReadOptions) -> bool:
    of_knowgen = (folder / "results.json").is_file() and (folder / "images").is_dir()
    return of_knowgen or _layout(folder, options) is not None


def _read_directory(folder: Path, options: ReadOptions, batch: Batch) -> None:
    listed = len(batch.images) + len(batch.searches)
    _read_files(folder, options, batch)
    inner = [child for child in visible(folder) if child.is_dir()]
    if searchgen_lanes.rows_in(folder):
        if (folder / "images").is_dir() and not batch.images:
            folders.read_folder(folder, options, batch)
        searchgen_lanes.read(folder, options, batch)
    elif len(batch.images) + len(batch.searches) > listed:
        pass  # a file has said where the images are
    elif layout := _layout(folder, options):
        layout(folder, options, batch)
    elif runs := [c for c in inner if _is_run(c, options)]:
        for run in runs:
            _read_directory(run, replace(options, system=None), batch)
        batch.skipped += [("folder in another layout", str(c)) for c in inner if c not in runs]
    else:
        folders.read_folder(folder, options, batch)
    if (folder / "lanes").is_dir():
        batch.notes.append(f"Reasoner lanes are systems of their own: import {folder / 'lanes'}.")
    searchgen.read_results(folder, options, batch)


def _as_records(reader: RecordsReader) -> Reader:
    def read_path(path: Path, options: ReadOptions, batch: Batch) -> None:
        if path.is_dir():
            _read_directory(path, options, batch)
        elif reader is compbench.read_results and path.suffix.lower() not in JSON_SUFFIXES:
            compbench.read_list(path, options, batch)
        else:
            reader(json_records(path, batch.notes), options, batch)

    return read_path


FORMATS: dict[str, Reader] = {
    "prompts": _as_tables(prompt_image_tables.read_prompts),
    "images": _as_tables(prompt_image_tables.read_images),
    "scores": _as_tables(read_scores),
    "folder": folders.read_folder,
    "searchgen-metadata": _as_records(searchgen.read_metadata),
    "searchgen-predictions": _as_tables(prompt_image_tables.read_images),
    "searchgen-results": searchgen.read_results,
    "searchgen-lane": searchgen_lanes.read,
    "knowgen": _as_records(knowgen.read),
    "geneval": _as_records(geneval.read),
    "viscog": _as_records(geneval.read),
    "compbench": _as_records(compbench.read_results),
    "wise": _as_records(wise.read),
    "label-studio": _as_records(labelstudio.read),
}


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
    overrides.apply(batch, options)
    if not (batch.prompts or batch.images or batch.scores or batch.failures):
        passed = f" Skipped: {listing((what for _, what in batch.skipped), 3)}" * bool(
            batch.skipped
        )
        raise AnnotateError(f"{path}: found no prompts, images or scores to import.{passed}")
    return batch
