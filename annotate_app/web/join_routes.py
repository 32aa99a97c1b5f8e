"""The ways in: a personal link, or a crowd's open one. Redirects are relative, so that they hold
behind a path prefix."""

import logging

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from annotate_app.study.folder import StudyFolder
from annotate_app.study.raters import crowds, invites
from annotate_app.web.auth import PATHS, Access, Role
from annotate_app.web.notices import helpful_page, notice

_log = logging.getLogger(__name__)
_WELCOME = (
    "You will look at images and answer a few questions about each. Your work is saved as you go."
)


def router(study: StudyFolder, access: Access) -> APIRouter:
    doors = APIRouter()

    def enter(request: Request, role: Role, token: str) -> Response:
        response = RedirectResponse(f"../{PATHS[role]}/", 303)
        access.remember(request, response, role, token)
        return response

    def ask(consent: str) -> Response:
        return notice(
            "Before you start", consent or _WELCOME, button="I agree" if consent else "Start"
        )

    @doors.get("/")
    def home(request: Request) -> Response:
        for role, path in PATHS.items():
            if access.visitor(request, role):
                return RedirectResponse(f"{path}/", 303)
        return helpful_page("rater", 200)

    @doors.api_route("/join/{token}", methods=["GET", "POST"])
    def join(request: Request, token: str) -> Response:
        if (visitor := invites.identify(study, token)) is None:
            _log.warning("Turned away a link that is unknown or revoked.")
            return helpful_page("rater", 403)
        if visitor.rater_id is None:
            return enter(request, "owner", token)
        if crowds.needs_consent(study, visitor.rater_id):
            if request.method == "GET":
                return ask(study.settings.consent)
            crowds.record_consent(study, visitor.rater_id)
        _log.info("Rater %d opened their link.", visitor.rater_id)
        return enter(request, "rater", token)

    @doors.api_route("/crowd/{token}", methods=["GET", "POST"])
    def crowd(request: Request, token: str) -> Response:
        """Only a POST takes a place, so a link's preview cannot."""
        worker = request.query_params.get("PROLIFIC_PID", "").strip()
        try:
            admission = crowds.admit(study, token, worker, agreed=request.method == "POST")
        except crowds.TurnedAway as refusal:
            _log.warning("Turned away a crowd worker: %s.", refusal.args[0])
            return notice(refusal.args[0], refusal.args[1], 403)
        return (
            enter(request, "rater", admission.token) if admission.token else ask(admission.consent)
        )

    return doors
