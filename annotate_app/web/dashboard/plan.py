"""The part of the Import tab that shows and makes a plan."""

from functools import partial

import gradio as gr

from annotate_app.api.plan_wording import describe_plan_briefly
from annotate_app.api.sample_size import plan_for_effect
from annotate_app.errors import AnnotateError
from annotate_app.exports.document import Block, Bullets, Heading, Text
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plans import create
from annotate_app.web.dashboard.widgets import panel, refusal, render


def _plan(study: StudyFolder, prompts: int | None, raters: int | None, *, dry_run: bool) -> str:
    """Make a scoring plan, or only preview it in a dry run, and return it described in HTML."""
    request = create.PlanRequest(prompts=prompts, raters=raters, dry_run=dry_run)
    try:
        study.reload_settings()
        summary, sizing = plan_for_effect(study, request, create.make_plan)
    except AnnotateError as error:
        return refusal(error)
    lead = "This plan is not made yet." if dry_run else "The plan is made. Invite raters next."
    blocks: list[Block] = [Text(lead, "lead"), Bullets(describe_plan_briefly(summary, sizing))]
    blocks.extend(Text(note, "note") for note in summary.notes)
    return render(blocks)


def section(study: StudyFolder) -> None:
    """Add the form that shows and makes a plan."""
    gr.HTML(render([Heading("Plan the rating")]), apply_default_css=False)
    with gr.Row():
        with gr.Column():
            with gr.Row():
                prompts = gr.Number(
                    create.DEFAULT_PROMPTS, label="Prompts to rate, at most", precision=0
                )
                raters = gr.Number(create.DEFAULT_RATERS, label="Raters per prompt", precision=0)
            with gr.Row():
                show = gr.Button("Show the plan")
                make = gr.Button("Make the plan", variant="primary")
        with gr.Column():
            result = panel()
    show.click(partial(_plan, study, dry_run=True), [prompts, raters], result)
    make.click(partial(_plan, study, dry_run=False), [prompts, raters], result)
