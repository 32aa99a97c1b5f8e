"""Plain pages for someone who is not inside yet."""

from pathlib import Path

from jinja2 import Template
from starlette.responses import HTMLResponse, Response

from annotate_app.web.auth import Role

_NOTICE = Template(
    (Path(__file__).parent / "templates" / "notice.html").read_text(encoding="utf-8"),
    autoescape=True,
)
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


def notice(title: str, text: str, status: int = 200, button: str = "") -> Response:
    """A button posts to the same address."""
    return HTMLResponse(_NOTICE.render(title=title, text=text, button=button), status)


def helpful_page(role: Role, status: int = 401) -> Response:
    return notice(*_HELP[role], status)
