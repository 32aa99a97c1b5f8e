"""The tabs that show findings, through the report's own words and tables, and the downloads."""

from collections.abc import Callable

import gradio as gr

from annotate_app.api.live import LiveFindings
from annotate_app.report.document import agreement, answer, boundary, detail, gains, reviews
from annotate_app.report.findings import Json
from annotate_app.web.dashboard.parts import explained, panel, render
from annotate_app.web.downloads import FILES
from exports.document import Block, Bullets, Heading, Text

_PAGE = 8
_ALL = "All systems"


def _titled(title: str, blocks: list[Block]) -> list[Block]:
    return [Heading(title), *blocks] if blocks else []


def _agreement(findings: Json) -> list[Block]:
    judged = _titled("Judges against the raters", agreement.with_judges(findings))
    return [*answer.banner(findings), *agreement.among_raters(findings), *judged]


def _audit(findings: Json) -> list[Block]:
    retrieval = _titled("Retrieval", reviews.searches(findings))
    if findings["plan"] and not any(c["look"]["number"] for c in findings["contrasts"]):
        sealed = (
            "The gains that raters see stay hidden until the plan's first look that is large "
            "enough for verdicts. Stopping a study when "
            "the figures look good would make its verdicts unreliable."
        )
        return [Text(sealed, "lead"), *gains.gains(findings), *retrieval]
    return [
        *answer.answer(findings),
        *_titled("Gains", gains.gains(findings)),
        *_titled("Warnings", [Bullets(findings["warnings"])] if findings["warnings"] else []),
        *_titled("Breakdown", gains.breakdown(findings)),
        *boundary.boundary(findings),
        *_titled("Side by side", reviews.side_by_side(findings)),
        *retrieval,
    ]


def _section(title: str, live: LiveFindings, blocks: Callable[[Json], list[Block]]) -> None:
    with gr.Tab(title) as own:
        view = panel()
        again = gr.Button("Refresh", size="sm")
    show = explained(lambda: render(blocks(live.get().findings)))
    gr.on([own.select, again.click], show, outputs=view)


def _disagreements(live: LiveFindings) -> None:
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


def downloads() -> None:
    with gr.Tab("Downloads"):
        note = (
            "Before or between the plan's looks, a report gives the running gains away. Closing "
            "the plan early after that makes its verdicts exploratory."
        )
        with gr.Row():
            for name, (label, _) in FILES.items():
                gr.Button(f"{label} ({name})", link=f"../downloads/{name}", size="md")
        gr.HTML(render([Text(note, "note")]), apply_default_css=False)


def tabs(live: LiveFindings) -> None:
    _section("Agreement", live, _agreement)
    _section("Audit", live, _audit)
    _disagreements(live)
