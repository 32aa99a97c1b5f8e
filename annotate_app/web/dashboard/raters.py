"""The Raters tab: each rater's habits under their real name, and exclusion."""

import gradio as gr

from annotate_app.api.live_findings import LiveFindings
from annotate_app.errors import AnnotateError
from annotate_app.exports.document import Text
from annotate_app.report.document.raters import habits
from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import exclusion
from annotate_app.web.dashboard.widgets import explained, panel, render


def tab(study: StudyFolder, live: LiveFindings) -> None:
    @explained
    def show() -> tuple[str, gr.Dropdown, str]:
        snapshot = live.get()
        names = {facts.pseudonym: name for name, facts in snapshot.evidence.raters.items()}
        blocks = habits(snapshot.findings, names) or [Text("Nobody has rated yet.")]
        return render(blocks), gr.Dropdown(choices=list(names.values()), value=None), ""

    def chosen(name: str | None) -> str:
        if not name:
            raise AnnotateError("Choose a rater first.")
        return name

    @explained
    def exclude(name: str | None, reason: str) -> None:
        exclusion.exclude(study, chosen(name), reason)

    @explained
    def include(name: str | None, reason: str) -> None:
        exclusion.include(study, chosen(name), reason)

    with gr.Tab("Raters") as own:
        view = panel()
        with gr.Row():
            who = gr.Dropdown(label="Rater", choices=[], interactive=True)
            reason = gr.Textbox(
                label="Reason", placeholder="It goes into the report, so name nobody.", scale=2
            )
        with gr.Row():
            out, back = (
                gr.Button("Exclude, and free their blocks"),
                gr.Button("Include again, or admit"),
            )
    outputs = [view, who, reason]
    own.select(show, outputs=outputs)
    for button, action in ((out, exclude), (back, include)):
        button.click(action, [who, reason]).success(show, outputs=outputs)
