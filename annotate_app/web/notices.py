"""Plain pages for a visitor who is not let in, or not yet."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template
from starlette.responses import HTMLResponse, Response

from annotate_app.study.rating.crowd_endings import LastScreen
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


class Button(NamedTuple):
    """A button on a notice, with the address that it posts to."""

    label: str
    action: str


def notice(title: str, text: str, status: int = 200, buttons: Sequence[Button] = ()) -> Response:
    """Return a page with a title, a text and any buttons."""
    return HTMLResponse(_NOTICE.render(title=title, text=text, buttons=buttons), status)


def last_page(last_screen: LastScreen) -> Response:
    """Return a crowd worker's last screen as a page, with their code and its link."""
    return HTMLResponse(_NOTICE.render(last_screen))


def helpful_page(role: Role, status: int = 401) -> Response:
    """Return the page that tells a visitor how to get the link that `role` needs."""
    title, text = _HELP[role]
    return notice(title, text, status)
