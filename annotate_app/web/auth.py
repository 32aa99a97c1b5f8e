"""Who is asking: a rater, the owner or nobody known.

An invite's token travels once in the link, and from then on in a cookie.
"""

from typing import Literal

from fastapi import HTTPException, Request
from sqlalchemy.orm import Session
from starlette.requests import HTTPConnection
from starlette.responses import Response

from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites

Role = Literal["rater", "owner"]
PATHS: dict[Role, str] = {"rater": "rate", "owner": "owner"}  # where each one's page is mounted
_COOKIE_SECONDS = 365 * 24 * 3600  # a year


class Access:
    """The cookies that identify a study's raters and its owner."""

    def __init__(self, study: StudyFolder) -> None:
        self._study = study

    def _cookie_name(self, role: Role) -> str:
        # Cookies ignore the port, and an owner may also rate in the same browser.
        return f"annotate_{role}_{self._study.uid}"

    def remember(self, request: Request, response: Response, role: Role, token: str) -> None:
        """Put an invite's token in the browser's cookie for that role."""
        response.set_cookie(
            self._cookie_name(role),
            token,
            max_age=_COOKIE_SECONDS,
            path=request.scope.get("root_path") or "/",  # other sites may share the host
            httponly=True,
            samesite="lax",  # `strict` would drop it when the link is opened from an email
            secure=request.url.scheme == "https",
        )

    def visitor(
        self, connection: HTTPConnection, role: Role, session: Session | None = None
    ) -> invites.Visitor | None:
        """Return whom the role's cookie belongs to, or None without a valid link for that role."""
        token = connection.cookies.get(self._cookie_name(role))
        if not token:
            return None
        visitor = invites.identify(self._study, token, session)
        if visitor is None:
            return None
        token_role = "owner" if visitor.rater_id is None else "rater"
        return visitor if token_role == role else None

    def rater_id(self, request: Request, session: Session | None = None) -> int:
        """Return the id of the rater who is asking, or refuse with 401.

        The page names its rater in a header, since another link may have replaced the cookie.
        """
        visitor = self.visitor(request, "rater", session)
        if not visitor or visitor.rater_id is None:
            raise HTTPException(401, "Open your personal link.")
        if request.headers.get("x-rater", str(visitor.rater_id)) != str(visitor.rater_id):
            raise HTTPException(401, "Another rater's link was opened in this browser.")
        return visitor.rater_id

    def require_owner(self, request: Request) -> None:
        """Refuse with 401 unless the owner is asking."""
        if not self.visitor(request, "owner"):
            raise HTTPException(401, "Open the owner's link.")
