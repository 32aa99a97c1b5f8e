"""The Checklists tab: what speaks against each item, and the owner's decision on it."""

from functools import partial

import gradio as gr

from annotate_app.api.live_findings import LiveFindings
from annotate_app.errors import AnnotateError
from annotate_app.exports.document import Card, Text
from annotate_app.report.document import reviews
from annotate_app.study.decisions import checklist_edits
from annotate_app.study.folder import StudyFolder
from annotate_app.web.dashboard.widgets import explained, panel, render

_SEPARATOR = "\t"
_OUTCOMES = {"keep": "Kept", "rewrite": "Rewritten", "drop": "Dropped", None: "Undecided"}


def tab(study: StudyFolder, live: LiveFindings) -> None:
    def doubts() -> dict[tuple[str, str], str]:
        found = live.get().findings["checklist"]
        return (
            {(i["prompt_id"], i["criterion"]): reviews.objections(i) for i in found["items"]}
            if found
            else {}
        )

    @explained
    def overview() -> tuple[str, gr.Dropdown]:
        """Items in doubt that await a decision come first, the worst at the top."""
        snapshot = live.get()
        evidence = snapshot.evidence
        texts = {
            key[:2]: text
            for key, text in sorted(evidence.criteria.items())
            if key[1].startswith("checklist:")
        }
        items = sorted(
            dict.fromkeys([*doubts(), *texts]), key=lambda item: item in evidence.decisions
        )
        choices = [(f"{item[0]}: {texts[item]}", _SEPARATOR.join(item)) for item in items]
        blocks = reviews.checklist(snapshot.findings) or [
            Text("No checklist item is in doubt yet.")
        ]
        return render(blocks), gr.Dropdown(
            choices=choices, value=choices[0][1] if choices else None
        )

    def named(choice: str | None) -> tuple[str, str]:
        if not choice:
            raise AnnotateError("Choose an item first.")
        prompt, _, key = choice.rpartition(_SEPARATOR)
        return prompt, key

    @explained
    def describe(choice: str | None) -> tuple[str, str]:
        if not choice:
            return "", ""
        evidence, item = live.get().evidence, named(choice)
        text = max((key[2], text) for key, text in evidence.criteria.items() if key[:2] == item)[1]
        against = doubts().get(item) or "nothing"
        about = f"Prompt: {evidence.prompts.get(item[0], item[0])}. Against it: {against}."
        return render([Card(text, _OUTCOMES[evidence.decisions.get(item)], "neutral", about)]), text

    @explained
    def decide(decision: str, choice: str | None, text: str) -> None:
        checklist_edits.decide(study, *named(choice), decision, text)

    with gr.Tab("Checklists") as own:
        item = gr.Dropdown(label="Item", choices=[], interactive=True)
        card = panel()
        wording = gr.Textbox(
            label="Wording", info="A rewrite makes a new version. Ratings stay with the old one."
        )
        with gr.Row():
            buttons = {
                decision: gr.Button(decision.capitalize()) for decision in checklist_edits.DECISIONS
            }
        view = panel()
    item.input(describe, item, [card, wording])
    decided = [
        button.click(partial(decide, d), [item, wording]).success for d, button in buttons.items()
    ]
    for trigger in (own.select, *decided):
        trigger(overview, outputs=[view, item]).success(describe, item, [card, wording])
