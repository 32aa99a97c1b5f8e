"""The checks that every request passes before any route, Gradio's own included."""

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
_ROLE_BY_MOUNT = {path: role for role, path in PATHS.items()}
_READ_METHODS = ("GET", "HEAD")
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
    """Tell whether a page of another site made the request."""
    headers = connection.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers leave that header out over plain HTTP.
    our_host = headers.get("x-forwarded-host") or headers.get("host")
    return "origin" in headers and urlsplit(headers["origin"]).netloc != our_host


def _with_our_headers(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    """Return a response's headers with the security headers added, and caching turned off.

    Static files, and images that say so, are the only things worth keeping in a cache.
    """
    by_name = dict(headers)
    if b"etag" in by_name or b"cache-control" in by_name:
        return [*headers, *_RAW_HEADERS]
    return [*headers, *_RAW_HEADERS, _NO_STORE]


class Gate:
    """Middleware that refuses unsafe or unauthorised requests, and adds security headers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def _refusal(self, connection: HTTPConnection) -> Response | None:
        """Return the response that refuses a request, or None if the request may pass."""
        scope = connection.scope
        headers = connection.headers
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if scope["method"] not in _READ_METHODS:
            if _is_cross_site(connection):
                return PlainTextResponse("Requests from other sites are refused.", 403)
            if "transfer-encoding" in headers:
                return PlainTextResponse("Send a Content-Length.", 411)
            max_bytes = limits.UPLOAD_BYTES if path == _UPLOADS else MAX_BODY
            if int(headers.get("content-length", 0)) > max_bytes:
                return PlainTextResponse("The request is too large.", 413)
        # The added slashes make sure that the path has a first and a second part.
        mount, part = f"{path}//".split("/")[1:3]
        role = _ROLE_BY_MOUNT.get(mount)
        if role == "rater" and (part not in _RATER_PATHS or scope["method"] not in _READ_METHODS):
            return PlainTextResponse("Not found.", 404)
        if role and not await run_in_threadpool(self._access.visitor, connection, role):
            return helpful_page(role)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass a request on to the app, or answer it with a refusal."""
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = _with_our_headers(message.get("headers", []))
            await send(message)

        refusal = await self._refusal(HTTPConnection(scope))
        responder = self._app if refusal is None else refusal
        await responder(scope, receive, send_with_headers)
