"""SearchGen's HTTP search contract, and downloads of what it points at."""

import asyncio
import socket
import time

import httpx
import safehttpx
from pydantic import BaseModel, Field, ValidationError

from annotate_app.errors import AnnotateError
from annotate_app.limits import MB
from annotate_app.loop.jobs import Failure, Unanswered
from annotate_app.loop.llm.messages import excerpt
from annotate_app.loop.reasoner.sources import Hit
from annotate_app.loop.settings import ReasonerSettings

DOWNLOAD_BYTES, DOWNLOAD_SECONDS, REDIRECTS = 20 * MB, 30.0, 5


class _Result(BaseModel):
    title: str | None = None
    link: str | None = None
    snippet: str | None = None
    image: str | None = Field(default=None, alias="imageUrl")


class _Reply(BaseModel):
    success: bool
    results: list[_Result] | None = None


async def _transport(url: httpx.URL, allow_private: bool) -> httpx.AsyncBaseTransport:
    """Connects to the very addresses that were checked, so a name cannot change its answer."""
    found = await asyncio.get_running_loop().getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not (allow_private or all(map(safehttpx.is_public_ip, addresses))):
        raise Failure(f"{url.host} is a private address. Pass --allow-private to trust it")
    transport: httpx.AsyncBaseTransport = safehttpx.AsyncSecureTransport(addresses)
    return transport


async def _download(link: str, allow_private: bool) -> bytes:
    url = httpx.URL(link)
    async with asyncio.timeout(DOWNLOAD_SECONDS):
        for _ in range(REDIRECTS + 1):
            if url.scheme not in ("http", "https") or not url.host:
                raise Failure("not an http or https address")
            reply: httpx.Response = await safehttpx.get(
                str(url),
                _transport=await _transport(url, allow_private),
                max_bytes=DOWNLOAD_BYTES,
                timeout=None,
            )
            if reply.is_success:
                return reply.content
            if not reply.has_redirect_location:
                raise Failure(f"HTTP {reply.status_code}")
            url = url.join(reply.headers["location"])
    raise Failure(f"more than {REDIRECTS} redirects")


class Web:
    def __init__(self, settings: ReasonerSettings) -> None:
        self._settings, self.name = settings, str(settings.search_url)

    def _ask(self, request: dict[str, object]) -> _Reply:
        try:
            reply = httpx.post(self.name, json=request, timeout=self._settings.timeout)
            if reply.status_code in (401, 403, 404, 405):
                raise AnnotateError(
                    f"{self.name} answered HTTP {reply.status_code}. Check --search-url."
                )
            found = _Reply.model_validate_json(reply.raise_for_status().content)
        except httpx.HTTPStatusError as error:
            raise Unanswered(
                f"the search server answered HTTP {error.response.status_code}"
            ) from None
        except httpx.HTTPError:
            raise Unanswered(f"no answer from {self.name}") from None
        except ValidationError:
            raise Unanswered(
                f"the search server's answer cannot be read: {excerpt(reply.text)!r}"
            ) from None
        if not found.success:
            raise Unanswered("the search server reports a failure")
        return found

    def search(self, kind: str, query: str, most: int) -> list[Hit]:
        attempt = 0
        while True:
            try:
                found = self._ask({"search_type": kind, "query": query, "page": 1, "num": most})
                break
            except Unanswered:
                if attempt == self._settings.retries:
                    raise
                time.sleep(min(2**attempt / 2, 8))
                attempt += 1
        results = found.results or []
        if kind == "image":
            return [Hit(kind, one.title or "", "", one.image) for one in results if one.image][
                :most
            ]
        return [
            Hit(kind, one.title or "", one.snippet, one.link or "")
            for one in results
            if one.snippet
        ][:most]

    def fetch(self, link: str) -> bytes:
        try:
            return asyncio.run(_download(link, self._settings.allow_private))
        except TimeoutError:
            raise Failure(f"not downloaded within {DOWNLOAD_SECONDS:g} s") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            raise Failure(
                f"not downloaded: {excerpt(str(error) or type(error).__name__)}"
            ) from None
