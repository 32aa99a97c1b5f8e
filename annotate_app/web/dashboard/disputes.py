"""The Disputes tab: the owner settles disputed rows and flags, without being told the system."""

import gradio as gr

from annotate_app.errors import AnnotateError, count
from annotate_app.exports.document import Exhibit, Text
from annotate_app.study.decisions import disputes
from annotate_app.study.decisions.disputes import Case
from annotate_app.study.folder import StudyFolder
from annotate_app.study.storage.image_files import thumbnail
from annotate_app.web.dashboard.widgets import explained, panel, render

_PICTURE, _REFERENCE = 840, 400  # pixels


def tab(study: StudyFolder) -> None:
    def cases() -> dict[str, Case]:
        with study.db.read() as session:
            return {case.id: case for case in disputes.cases(study, session)}

    def listed() -> gr.Dropdown:
        found = cases()
        choices = [
            (
                f"{'Settled' if case.ruling else 'Open'} · {case.image.prompt} · {case.text or 'flagged'}",
                id_,
            )
            for id_, case in found.items()
        ]
        label = f"Case ({count(sum(not case.ruling for case in found.values()), 'open one')})"
        return gr.Dropdown(choices=choices, value=next(iter(found), None), label=label)

    def describe(id_: str | None) -> tuple[str, str, gr.Radio, str]:
        if (case := cases().get(id_ or "")) is None:
            nothing = render([Text("Nothing is disputed or flagged.")])
            return nothing, "", gr.Radio(choices=[], value=None), ""
        with study.db.read() as session:
            path, own = disputes.evidence_for(session, case)
        references = [
            Exhibit(thumbnail(study.folder, stored, _REFERENCE), title or "Reference", [text])
            for title, text, stored in own
        ]
        lines = [case.text or "This image was flagged.", f"Raters said: {', '.join(case.answers)}"]
        exhibit = Exhibit(thumbnail(study.folder, path, _PICTURE), case.prompt, lines)
        choices = [(ruling.replace("_", " "), ruling) for ruling in disputes.rulings(study, case)]
        ruling = gr.Radio(choices=choices, value=case.ruling or None)
        return render([exhibit]), render(references), ruling, case.note

    @explained
    def settle(id_: str | None, ruling: str | None, note: str) -> None:
        if (case := cases().get(id_ or "")) is None:
            raise AnnotateError("Choose a case first.")
        disputes.settle(study, case, ruling or "", note)

    with gr.Tab("Disputes") as own:
        case = gr.Dropdown(label="Case", choices=[], interactive=True)
        with gr.Row():
            with gr.Column(scale=3, elem_id="disputed"):
                view = panel()
            with gr.Column(scale=2):
                beside = panel()
        with gr.Row():
            ruling = gr.Radio(label="Your ruling", choices=[], interactive=True, scale=2)
            note = gr.Textbox(
                label="Note", info="Stored beside the raters' answers, and in no estimate."
            )
        save = gr.Button("Settle", variant="primary")
    shown = [view, beside, ruling, note]
    case.input(describe, case, shown)
    for trigger in (own.select, save.click(settle, [case, ruling, note]).success):
        trigger(listed, outputs=case).success(describe, case, shown)
