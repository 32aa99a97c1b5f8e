"""The owner's downloads. They bypass Gradio's file cache, which every mount shares."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Request, Response

from annotate_app.api.export import tables
from annotate_app.api.report import study_report
from annotate_app.study.folder import StudyFolder
from annotate_app.web.auth import Access


def _page(study: StudyFolder, target: Path) -> None:
    target.write_text(study_report(study).to_html(), encoding="utf-8")


def _archive(study: StudyFolder, target: Path) -> None:
    study_report(study).save(target.parent / "report")
    shutil.make_archive(str(target.with_suffix("")), "zip", target.parent, "report")


# Each file's name, with what it is and how to write it.
FILES: dict[str, tuple[str, Callable[[StudyFolder, Path], object]]] = {
    "report.html": ("Report", _page),
    "report.zip": ("Report, tables and figures", _archive),
    "ratings.csv": ("All scores", tables.export_ratings),
}


def router(study: StudyFolder, access: Access) -> APIRouter:
    api = APIRouter(prefix="/downloads")

    @api.get("/{name}")
    def download(request: Request, name: str) -> Response:
        access.require_owner(request)
        if name not in FILES:
            raise HTTPException(404, "No such download.")
        study.reload_settings()
        with TemporaryDirectory() as scratch:
            FILES[name][1](study, target := Path(scratch) / name)
            headers = {"Content-Disposition": f'attachment; filename="{name}"'}
            return Response(
                target.read_bytes(), media_type="application/octet-stream", headers=headers
            )

    return api
