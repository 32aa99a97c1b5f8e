"""The Import tab: upload, see what would be imported, confirm, and plan."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

from annotate_app import limits
from annotate_app.errors import AnnotateError, listing
from annotate_app.exports.document import Block, Bullets, Cell, Heading, Table, Text
from annotate_app.formats.detect import FORMATS
from annotate_app.formats.options import ReadOptions
from annotate_app.formats.score_checks import parse_scale
from annotate_app.study.folder import StudyFolder
from annotate_app.study.importing import ImportRules, ImportSummary, import_path
from annotate_app.web.dashboard import plan
from annotate_app.web.dashboard.widgets import panel, refusal, render

_NAMED = 10  # per reason for skipping
_FLAGS = {
    "Replace changed scores (--update)": "update",
    "Skip unknown ids (--skip-unknown)": "skip_unknown",
}


@dataclass(frozen=True)
class _Upload:
    """Moved out of Gradio's cache, which every mount shares, and deleted with this object."""

    folder: TemporaryDirectory[str]
    path: Path


@dataclass(frozen=True)
class _Request:
    """Confirming imports the request that was previewed, whatever the fields hold by then."""

    upload: _Upload
    options: ReadOptions
    rules: ImportRules
    format_name: str

    def run(self, study: StudyFolder, *, dry_run: bool) -> ImportSummary:
        rules = replace(self.rules, dry_run=dry_run)
        return import_path(
            study, self.upload.path, self.options, rules, self.format_name, uploaded=True
        )


def _take(cached: str) -> _Upload:
    folder, source = TemporaryDirectory(), Path(cached)
    # Results that name no system take the name of their folder.
    (holder := Path(folder.name).resolve() / (source.stem.strip(".") or "upload")).mkdir()
    shutil.move(source, holder / source.name)
    with suppress(OSError):
        source.parent.rmdir()
    return _Upload(folder, holder / source.name)


def _request(upload: _Upload | None, *fields: Any) -> _Request:
    system, judge, scale, columns, format_name, flags = (one or "" for one in fields)
    if upload is None:
        raise AnnotateError("Choose a file first.")
    pairs = [line.partition("=") for line in columns.splitlines() if line.strip()]
    if not all(sign for _, sign, _ in pairs):
        raise AnnotateError("Write each column as NAME=HEADER on its own line, like score=answer.")
    named = {ours.strip().casefold(): header.strip() for ours, _, header in pairs}
    ends = scale.split()
    rules = ImportRules(
        judge_scale=parse_scale(ends[0] if len(ends) == 1 else ends or None, "--judge-scale"),
        **{name: label in flags for label, name in _FLAGS.items()},
    )
    options = ReadOptions(system.strip() or None, judge.strip() or None, named)
    return _Request(upload, options, rules, format_name)


def _summary(summary: ImportSummary, *, dry_run: bool) -> list[Block]:
    skipped: list[list[Cell]] = [
        [why, len(names), listing(names, _NAMED)] for why, names in summary.skipped.items()
    ]
    return [
        Bullets(summary.totals(dry_run=dry_run) or ["Nothing to add."]),
        *(Text(note, "note") for note in summary.notes),
        Table(
            "skipped", "The rest is imported without these.", ["Skipped", "Count", "Which"], skipped
        ),
    ]


class UploadState:
    """The one upload in progress, under the page that it belongs to. A new one deletes it."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self._uploads: dict[str | None, _Upload] = {}
        self._previewed: dict[str | None, _Request] = {}

    def take(self, page: gr.Request, cached: str) -> None:
        self._uploads, self._previewed = {page.session_hash: _take(cached)}, {}

    def preview(self, page: gr.Request, *fields: Any) -> tuple[str, gr.Button]:
        self._previewed.pop(page.session_hash, None)
        upload = self._uploads.get(page.session_hash)
        title: list[Block] = [Heading(upload.path.name)] if upload else []
        try:
            summary = (request := _request(upload, *fields)).run(self._study, dry_run=True)
        except (AnnotateError, OSError) as error:
            return render(title) + refusal(error), gr.Button(interactive=False)
        self._previewed[page.session_hash] = request
        return render(title + _summary(summary, dry_run=True)), gr.Button(interactive=True)

    def confirm(self, page: gr.Request) -> tuple[str, gr.Button]:
        try:
            if (request := self._previewed.pop(page.session_hash, None)) is None:
                raise AnnotateError("Choose the file again.")
            summary = request.run(self._study, dry_run=False)
        except (AnnotateError, OSError) as error:
            return refusal(error), gr.Button(interactive=False)
        self._uploads.pop(page.session_hash, None)
        lead = Text(f"Imported {request.upload.path.name}.", "lead")
        return render([lead, *_summary(summary, dry_run=False)]), gr.Button(interactive=False)


def _import_section(uploads: UploadState) -> None:
    with gr.Row():
        with gr.Column():
            file = gr.File(
                label=f"A table, or a zip with images, up to {limits.UPLOAD_BYTES // 2**30} GB",
                height=170,
            )
            with gr.Row():
                system = gr.Textbox(
                    label="System (--system)", info="If the files name none.", max_lines=1
                )
                judge = gr.Textbox(
                    label="Judge (--judge)", info="For a judge's scores.", max_lines=1
                )
            with gr.Accordion("More options", open=False):
                scale = gr.Textbox(
                    label="Judge's scale (--judge-scale)", info="Like 0 1, or none.", max_lines=1
                )
                columns = gr.Textbox(
                    label="Columns (--column)", info="One per line, like score=answer.", lines=2
                )
                kind = gr.Dropdown(["auto", *FORMATS], value="auto", label="Format (--format)")
                flags = gr.CheckboxGroup(list(_FLAGS), show_label=False)
            with gr.Row():
                again = gr.Button("Check again")
                accept = gr.Button("Import", variant="primary", interactive=False)
        with gr.Column():
            result = panel()
            result.value = render(
                [
                    Text(
                        "Choose a file to see what it would add. Nothing is stored until you import it.",
                        "note",
                    )
                ]
            )
    fields: list[Any] = [system, judge, scale, columns, kind, flags]
    file.upload(uploads.take, file, file).success(uploads.preview, fields, [result, accept])
    again.click(uploads.preview, fields, [result, accept])
    gr.on(
        [one.input for one in fields],
        lambda: gr.Button(interactive=False),
        None,
        accept,
        show_progress="hidden",
        queue=False,
    )
    accept.click(uploads.confirm, None, [result, accept])


def tab(study: StudyFolder) -> None:
    with gr.Tab("Import"):
        _import_section(UploadState(study))
        plan.section(study)
