"""Importing from a path: a file, a folder, a zip, or an upload."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import select

from annotate_app.db.models import Image, Prompt, System
from annotate_app.errors import AnnotateError
from annotate_app.formats import archives, detect
from annotate_app.formats.options import ReadOptions
from annotate_app.records import Batch, ImageKey
from annotate_app.study.folder import StudyFolder
from annotate_app.study.importing.context import ImportRules, ImportSummary
from annotate_app.study.importing.run import import_batch


def _read(study: StudyFolder, path: Path, options: ReadOptions, format_name: str | None) -> Batch:
    @cache
    def prompts() -> dict[str, str]:
        with study.db.read() as session:
            return dict(session.execute(select(Prompt.key, Prompt.text)).all())

    def images() -> list[ImageKey]:
        query = select(Prompt.key, System.name, Image.sample).select_from(Image)
        with study.db.read() as session:
            return [ImageKey(*row) for row in session.execute(query.join(Prompt).join(System))]

    return detect.read(
        path, replace(options, known_prompts=prompts, known_images=images), format_name
    )


def _confine(batch: Batch, root: Path) -> None:
    for image in batch.images:
        if not image.path.resolve().is_relative_to(root.resolve()):
            raise image.origin.error(
                f"the image {image.path} lies outside the zip or upload. Put the images and the "
                "table in one zip, with paths relative to the table."
            )


def import_path(
    study: StudyFolder,
    path: Path,
    options: ReadOptions | None = None,
    rules: ImportRules | None = None,
    format_name: str | None = None,
    *,
    uploaded: bool = False,
) -> ImportSummary:
    """An upload is alone in its folder and, like a zip, may name no file outside it."""
    options, rules = options or ReadOptions(), rules or ImportRules()
    zipped = path.suffix.lower() == ".zip" and path.is_file()
    if not (zipped or uploaded):
        return import_batch(
            study, _read(study, path, options, format_name), rules, options.progress
        )
    if rules.link:
        raise AnnotateError("--link cannot point into a zip. Unpack it, or leave --link out.")
    with TemporaryDirectory() as scratch:
        root = Path(scratch).resolve() / (path.stem.strip(".") or "zip") if zipped else path.parent

        def as_given(text: str) -> str:
            """Messages name the user's file, not our copy of it."""
            text = text.replace(str(root), str(path)) if zipped else text
            return text.replace(f"{path.parent}/", "") if uploaded else text

        try:
            batch = _read(
                study, archives.unpack(path, root) if zipped else path, options, format_name
            )
            _confine(batch, root)
            summary = import_batch(study, batch, rules, options.progress)
        except AnnotateError as error:
            raise AnnotateError(as_given(str(error))) from None
    summary.notes = list(map(as_given, summary.notes))
    summary.skipped = {why: dict.fromkeys(map(as_given, n)) for why, n in summary.skipped.items()}
    return summary
