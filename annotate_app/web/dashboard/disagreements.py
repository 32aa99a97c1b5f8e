"""The Disagreements tab: the images on which a judge and the raters differ most."""

import gradio as gr

from annotate_app.api.live_findings import LiveFindings
from annotate_app.exports.document import Text
from annotate_app.report.document import detail
from annotate_app.web.dashboard.widgets import explained, panel, render

_PAGE = 8
_ALL = "All systems"


def tab(live: LiveFindings) -> None:
    @explained
    def choices() -> tuple[gr.Dropdown, gr.Dropdown]:
        found = live.get().findings["disagreements"]
        judges, systems = (list({one[key]: None for one in found}) for key in ("judge", "system"))
        return (
            gr.Dropdown(choices=judges, value=next(iter(judges), None)),
            gr.Dropdown(choices=[_ALL, *sorted(systems)], value=_ALL),
        )

    @explained
    def show(judge: str | None, system: str | None, page: int) -> tuple[str, int]:
        snapshot = live.get()
        findings = snapshot.findings
        found = [
            one
            for one in findings["disagreements"]
            if one["judge"] == judge and system in (_ALL, one["system"])
        ]
        if not found:
            return render([Text("No image has been scored differently by a judge and raters.")]), 0
        page = max(0, min(page, (len(found) - 1) // _PAGE))
        shown = found[page * _PAGE : (page + 1) * _PAGE]
        place = (
            f"{page * _PAGE + 1} to {page * _PAGE + len(shown)} of the {len(found)} widest gaps."
        )
        exhibits = [detail.exhibit(findings, one, snapshot.evidence.thumbnail) for one in shown]
        return render([Text(place, "note"), *exhibits]), page

    with gr.Tab("Disagreements") as own:
        with gr.Row():
            judge = gr.Dropdown(label="Judge", choices=[], interactive=True)
            system = gr.Dropdown(label="System", choices=[], interactive=True)
        view, page = panel(), gr.State(0)
        with gr.Row():
            earlier, later = gr.Button("Previous", size="sm"), gr.Button("Next", size="sm")
    inputs, outputs = [judge, system, page], [view, page]
    opened = own.select(choices, outputs=[judge, system])
    for trigger in (opened.success, judge.input, system.input):
        trigger(lambda j, s, _: show(j, s, 0), inputs, outputs)
    earlier.click(lambda j, s, p: show(j, s, p - 1), inputs, outputs)
    later.click(lambda j, s, p: show(j, s, p + 1), inputs, outputs)
