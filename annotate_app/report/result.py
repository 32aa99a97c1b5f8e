"""A finished report."""

import copy
import json
from functools import cached_property
from html import escape
from pathlib import Path

from annotate_app.evidence import Evidence
from annotate_app.exports import html
from annotate_app.exports.document import Document
from annotate_app.report.findings import Json, find


class Report:
    """The findings of a study or of score tables. Every format shows these same numbers."""

    def __init__(self, evidence: Evidence) -> None:
        self._findings = find(evidence)
        self._thumbnail = evidence.thumbnail

    def to_dict(self) -> Json:
        """The content of report.json."""
        return copy.deepcopy(self._findings)

    @cached_property
    def _document(self) -> Document:
        from annotate_app.report.document import compose  # Matplotlib is slow to import

        return compose(self._findings, self._thumbnail)

    def to_html(self) -> str:
        """One self-contained page."""
        return html.render(self._document)

    def save(self, folder: str | Path) -> Path:
        """Write report.html, report.json, report.md, tables/ and figures/; return the page's path."""
        from annotate_app.exports import bundle

        folder = Path(folder)
        bundle.save(self._document, folder, "report")
        text = json.dumps(self._findings, ensure_ascii=False, indent=1, allow_nan=False)
        (folder / "report.json").write_text(text + "\n", encoding="utf-8")
        return folder / "report.html"

    def _repr_html_(self) -> str:
        frame = 'title="Judge audit" style="width:100%;height:720px;border:0" sandbox'
        return f'<iframe {frame} srcdoc="{escape(self.to_html())}"></iframe>'

    def summary(self) -> list[str]:
        """One line for each contrast and judge."""
        from annotate_app.report.document.summary import summary

        return summary(self._findings)

    def __repr__(self) -> str:
        return "\n  ".join([f"Report on {self._findings['study']['title']}", *self.summary()])
