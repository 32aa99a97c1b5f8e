"""Plain pages for a visitor who has not been let in yet."""

from pathlib import Path

from jinja2 import Template
from starlette.responses import HTMLResponse, Response

from annotate_app.web.auth import Role

_NOTICE = Template(
    (Path(__file__).parent / "templates" / "notice.html").read_text(encoding="utf-8"),
    autoescape=True,
)
# The title and the text for a visitor who lacks the link of each role.
_HELP = {
    "rater": (
        "You need your personal link",
        "Open the link that the study's owner sent you. If it has stopped working, ask them for a "
        "new one: everything that you have rated is kept.",
    ),
    "owner": (
        "You need the owner's link",
        "The serve command prints it when it starts.",
    ),
}


def notice(
    title: str, text: str, status: int = 200, button: str = "", action: str = ""
) -> Response:
    """Return a page with a title and a text. Its button, if any, posts to the address `action`."""
    return HTMLResponse(
        _NOTICE.render(title=title, text=text, button=button, action=action), status
    )


def helpful_page(role: Role, status: int = 401) -> Response:
    """Return the page that tells a visitor how to get the link that `role` needs."""
    title, text = _HELP[role]
    return notice(title, text, status)
