"""The owner's downloads. They bypass Gradio's file cache, which every mount shares."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

from annotate_app.api.export import tables
from annotate_app.api.report import study_report
from annotate_app.study.folder import StudyFolder
from annotate_app.web.auth import Access


class Download(NamedTuple):
    """A file that the owner can download: its button's label, and the function that writes it."""

    label: str
    write: Callable[[StudyFolder, Path], object]


def _write_report_page(study: StudyFolder, target: Path) -> None:
    target.write_text(study_report(study).to_html(), encoding="utf-8")


def _write_report_zip(study: StudyFolder, target: Path) -> None:
    study_report(study).save(target.parent / "report")
    shutil.make_archive(str(target.with_suffix("")), "zip", target.parent, "report")


FILES = {
    "report.html": Download("Report", _write_report_page),
    "report.zip": Download("Report, tables and figures", _write_report_zip),
    "ratings.csv": Download("All scores", tables.export_ratings),
}


def router(study: StudyFolder, access: Access) -> APIRouter:
    """Return the route that serves the owner's downloads."""
    api = APIRouter(prefix="/downloads")

    @api.get("/{name}")
    def download(request: Request, name: str) -> Response:
        """Write the named file afresh, and send it as an attachment."""
        access.require_owner(request)
        if name not in FILES:
            raise HTTPException(404, "No such download.")
        study.reload_settings()
        with TemporaryDirectory() as scratch:
            target = Path(scratch) / name
            FILES[name].write(study, target)
            headers = {"Content-Disposition": f'attachment; filename="{name}"'}
            return Response(
                target.read_bytes(), media_type="application/octet-stream", headers=headers
            )

    return api
