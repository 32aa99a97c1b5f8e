"""The Progress tab."""

import gradio as gr

from annotate_app.errors import count, duration
from annotate_app.exports.document import Block, Cell, Heading, Table, Text
from annotate_app.study.folder import StudyFolder
from annotate_app.study.results.status import Status, status
from annotate_app.web.dashboard.widgets import panel, render

_REFRESH_SECONDS = 10


def raters_table(found: Status) -> Table:
    rows: list[list[Cell]] = [
        [
            rater.label,
            "active" if rater.has_link else "none",
            f"{rater.last_seen:%Y-%m-%d %H:%M}" if rater.last_seen else "never",
            duration(rater.seconds),
            rater.on_page,
            rater.imported or None,
        ]
        for rater in found.raters
    ]
    columns = ["Rater", "Link", "Last rating (UTC)", "Time worked", "Rated here", "Imported"]
    return Table("raters", count(len(rows), "rater") + ".", columns, rows)


def _view(study: StudyFolder) -> str:
    found, plans = status(study), ""
    blocks: list[Block] = [] if found.plans else [Text("There is no plan yet.", "lead")]
    for plan in found.plans.values():
        first, *rest = plan.sentences()
        plans += render([Heading(first), *([Text(" ".join(rest))] if rest else [])]) + (
            f'<div class="doc"><progress aria-label="Blocks finished" max="{plan.blocks}" '
            f'value="{plan.blocks_complete}"></progress></div>'
        )
    rows: list[list[Cell]] = [[s.name, s.images, s.judged, s.rated] for s in found.systems]
    caption = f"{count(len(rows), 'system')} on {count(found.prompts, 'prompt')}."
    systems = Table("systems", caption, ["System", "Images", "Judged", "Rated"], rows)
    return plans + render([*blocks, raters_table(found), systems])


def tab(study: StudyFolder, page: gr.Blocks) -> None:
    with gr.Tab("Progress") as own:
        view = panel()
    triggers = [page.load, own.select, gr.Timer(_REFRESH_SECONDS).tick]
    gr.on(triggers, lambda: _view(study), outputs=view, show_progress="hidden")
