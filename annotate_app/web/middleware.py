"""What every request passes before any route, Gradio's own included."""

from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from annotate_app import limits
from annotate_app.web.auth import PATHS, Access
from annotate_app.web.notices import helpful_page

MAX_BODY = 256 * 1024
_UPLOADS = "/owner/gradio_api/upload"  # the owner is checked before any of the body is read
MOUNTS = {path: role for role, path in PATHS.items()}
# All that a rater's page needs of Gradio. Its API, uploads and file cache are not among them.
_RATER_PATHS = ("", "assets", "static", "theme.css", "config", "favicon.ico", "manifest.json")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_RAW_HEADERS = [(name.lower().encode(), value.encode()) for name, value in _HEADERS.items()]
_NO_STORE = b"cache-control", b"no-store"


def _is_cross_site(connection: HTTPConnection) -> bool:
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers leave that header out over plain HTTP.
    own = headers.get("x-forwarded-host") or headers.get("host")
    return "origin" in headers and urlsplit(headers["origin"]).netloc != own


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def _refusal(self, connection: HTTPConnection) -> Response | None:
        scope, headers = connection.scope, connection.headers
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if scope["method"] not in ("GET", "HEAD"):
            if _is_cross_site(connection):
                return PlainTextResponse("Requests from other sites are refused.", 403)
            if "transfer-encoding" in headers:
                return PlainTextResponse("Send a Content-Length.", 411)
            most = limits.UPLOAD_BYTES if path == _UPLOADS else MAX_BODY
            if int(headers.get("content-length", 0)) > most:
                return PlainTextResponse("The request is too large.", 413)
        mount, part = f"{path}//".split("/")[1:3]
        role = MOUNTS.get(mount)
        if role == "rater" and (part not in _RATER_PATHS or scope["method"] not in ("GET", "HEAD")):
            return PlainTextResponse("Not found.", 404)
        if role and not await run_in_threadpool(self._access.visitor, connection, role):
            return helpful_page(role)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(headers := message.get("headers", []))
                # Static files, and images that say so, are the only things worth keeping.
                keep = b"etag" in own or b"cache-control" in own
                message["headers"] = [*headers, *_RAW_HEADERS, *([] if keep else [_NO_STORE])]
            await send(message)

        app = await self._refusal(HTTPConnection(scope)) or self._app
        await app(scope, receive, send_with_headers)
