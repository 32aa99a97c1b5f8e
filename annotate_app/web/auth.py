"""Who is asking. An invite's token travels once in the link, and from then on in a cookie."""

from typing import Literal

from fastapi import HTTPException, Request
from sqlalchemy.orm import Session
from starlette.requests import HTTPConnection
from starlette.responses import Response

from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import invites

Role = Literal["rater", "owner"]
PATHS: dict[Role, str] = {"rater": "rate", "owner": "owner"}  # where each one's page is mounted
_A_YEAR = 365 * 24 * 3600


class Access:
    def __init__(self, study: StudyFolder) -> None:
        self._study = study

    def _cookie(self, role: Role) -> str:
        # Cookies ignore the port, and an owner may also rate in the same browser.
        return f"annotate_{role}_{self._study.uid}"

    def remember(self, request: Request, response: Response, role: Role, token: str) -> None:
        response.set_cookie(
            self._cookie(role),
            token,
            max_age=_A_YEAR,
            path=request.scope.get("root_path") or "/",  # other sites may share the host
            httponly=True,
            samesite="lax",  # `strict` would drop it when the link is opened from an email
            secure=request.url.scheme == "https",
        )

    def visitor(
        self, connection: HTTPConnection, role: Role, session: Session | None = None
    ) -> invites.Visitor | None:
        token = connection.cookies.get(self._cookie(role))
        found = invites.identify(self._study, token, session) if token else None
        return found if found and (found.rater_id is None) == (role == "owner") else None

    def rater_id(self, request: Request, session: Session | None = None) -> int:
        """The page says whose it is, since another link may have replaced the cookie."""
        found = self.visitor(request, "rater", session)
        if not found or found.rater_id is None:
            raise HTTPException(401, "Open your personal link.")
        if request.headers.get("x-rater", str(found.rater_id)) != str(found.rater_id):
            raise HTTPException(401, "Another rater's link was opened in this browser.")
        return found.rater_id

    def require_owner(self, request: Request) -> None:
        if not self.visitor(request, "owner"):
            raise HTTPException(401, "Open the owner's link.")
