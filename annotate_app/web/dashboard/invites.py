"""The Invites tab."""

import gradio as gr

from annotate_app.errors import AnnotateError
from annotate_app.study.folder import StudyFolder
from annotate_app.study.languages import codes
from annotate_app.study.raters import invites
from annotate_app.study.results.status import status
from annotate_app.web.dashboard.progress import raters_table
from annotate_app.web.dashboard.widgets import explained, panel, render


def tab(study: StudyFolder, address: str) -> None:
    def listed() -> tuple[str, gr.Dropdown]:
        found = status(study)
        names = [rater.name for rater in found.raters if rater.has_link]
        return render([raters_table(found)]), gr.Dropdown(choices=names, value=None)

    @explained
    def invite(names: str, reads: str, base_url: str) -> str:
        base_url = invites.check_base_url(base_url.strip())
        if not (wanted := [name for name in names.splitlines() if name.strip()]):
            raise AnnotateError("Type at least one name.")
        tokens = invites.invite(study, wanted, languages=codes(reads) or None)
        return "\n".join(
            f"{name}\t{invites.link(base_url, token)}" for name, token in tokens.items()
        )

    @explained
    def revoke(name: str | None) -> None:
        if not name:
            raise AnnotateError("Choose a rater first.")
        invites.revoke(study, [name])

    with gr.Tab("Invites") as own:
        with gr.Row():
            with gr.Column():
                names = gr.Textbox(label="Raters to invite", info="One name per line.", lines=3)
                reads = gr.Textbox(
                    label="Languages that they read", placeholder="All; or, say: en, zh"
                )
                base_url = gr.Textbox(
                    study.settings.base_url or address, label="Address that raters can reach"
                )
                make = gr.Button("Make links", variant="primary")
            with gr.Column():
                links = gr.Textbox(
                    label="Links",
                    info="Shown only once. Invite a name again for a new link to the same work.",
                    lines=3,
                    interactive=False,
                    buttons=["copy"],
                )
                who = gr.Dropdown(label="Rater to revoke", choices=[], interactive=True)
                end = gr.Button("Revoke their links and keep their ratings")
        table = panel()
    own.select(listed, outputs=[table, who])
    make.click(invite, [names, reads, base_url], links).success(listed, outputs=[table, who])
    end.click(revoke, who).success(listed, outputs=[table, who])
