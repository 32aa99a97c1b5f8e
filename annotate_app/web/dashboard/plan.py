"""The part of the Import tab that shows and makes a plan."""

import gradio as gr

from annotate_app.api.sample_size import plan_for_effect
from annotate_app.errors import AnnotateError, count, duration
from annotate_app.exports.document import Bullets, Heading, Text
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans import create
from annotate_app.web.dashboard.widgets import panel, refusal, render


def _plan(study: StudyFolder, prompts: int | None, raters: int | None, *, dry_run: bool) -> str:
    request = create.PlanRequest(prompts=prompts, raters=raters, dry_run=dry_run)
    try:
        study.reload_settings()
        summary, sizing = plan_for_effect(study, request, create.make_plan)
    except AnnotateError as error:
        return refusal(error)
    design = summary.design
    facts = [
        f"{design.waves[0].prompts:,} of {count(summary.available, 'prompt')}, "
        f"{count(design.raters, 'rater')} each.",
        *(f"Contrast: {pair}" for wave in design.waves for pair in wave.contrasts),
        f"Rating will take about {duration(summary.items_left * summary.seconds_per_item)} in all.",
        *([f"It can detect a gain of {sizing.detectable_gain:.1f} points."] if sizing else []),
    ]
    lead = "This plan is not made yet." if dry_run else "The plan is made. Invite raters next."
    return render([Text(lead, "lead"), Bullets(facts), *(Text(n, "note") for n in summary.notes)])


def section(study: StudyFolder) -> None:
    gr.HTML(render([Heading("Plan the rating")]), apply_default_css=False)
    with gr.Row():
        with gr.Column():
            with gr.Row():
                prompts = gr.Number(
                    create.DEFAULT_PROMPTS, label="Prompts to rate, at most", precision=0
                )
                raters = gr.Number(create.DEFAULT_RATERS, label="Raters per prompt", precision=0)
            with gr.Row():
                show, make = (
                    gr.Button("Show the plan"),
                    gr.Button("Make the plan", variant="primary"),
                )
        with gr.Column():
            result = panel()
    show.click(lambda p, r: _plan(study, p, r, dry_run=True), [prompts, raters], result)
    make.click(lambda p, r: _plan(study, p, r, dry_run=False), [prompts, raters], result)
