"""The owner's dashboard, in stock Gradio components. Each tab has its own module."""

from html import escape

import gradio as gr

from annotate_app.api.live import LiveFindings
from annotate_app.study.folder import Study
from annotate_app.web.dashboard import (
    checklists,
    disputes,
    findings,
    importing,
    people,
    progress,
    quality,
)
from annotate_app.web.dashboard.parts import head, inert

__all__ = ["build", "head"]


def build(study: Study, address: str) -> gr.Blocks:
    live = LiveFindings(study)
    page = gr.Blocks(title="Study dashboard", analytics_enabled=False)
    with page:
        gr.HTML(inert(f'<div class="doc"><h1>{escape(study.title)}</h1></div>'))
        progress.tab(study, page)
        people.tab(study, address)
        findings.tabs(live)
        checklists.tab(study, live)
        quality.tab(study, live)
        disputes.tab(study)
        importing.tab(study)
        findings.downloads()
    return page
