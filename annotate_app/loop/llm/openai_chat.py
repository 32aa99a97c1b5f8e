"""A client for any server that offers OpenAI's chat completions.

The `openai` client retries time-outs, 408, 409, 429 and 5xx, and honours Retry-After.
"""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import openai

from annotate_app.errors import AnnotateError
from annotate_app.limits import MB
from annotate_app.loop.jobs import Failure, Unanswered
from annotate_app.loop.llm.messages import Message, excerpt, storable
from annotate_app.loop.pictures import MAX_SIDE, Picture
from annotate_app.loop.settings import ModelSettings

# The OpenAI API's limits on one request.
_MAX_PICTURES = 500
_MAX_REQUEST_BYTES = 50 * MB
_OUT_OF_CREDIT = ("insufficient_quota", "credit_balance_exhausted")
_FAILURE_BY_FINISH_REASON = {
    "length": "the reply was cut off. Raise --max-tokens",
    "content_filter": "the server's content filter withheld the reply",
}


class Chat:
    """A `LanguageModel` behind a chat endpoint."""

    def __init__(
        self,
        settings: ModelSettings,
        temperature: float = 0,
        *,
        sees_pictures: bool = True,
        max_side: int = MAX_SIDE,
    ) -> None:
        self.sees_pictures = sees_pictures
        self._settings = settings
        self._temperature = temperature
        self._key = os.environ.get(settings.key_variable, "").strip()
        self._client = openai.OpenAI(
            base_url=settings.endpoint,
            api_key=self._key or "none",  # the client insists on one; local servers do not
            timeout=settings.timeout,
            max_retries=settings.retries,
        )
        # Cached, because the same reference pictures go with many requests.
        self._data_url = lru_cache(64)(lambda picture: picture.data_url(max_side))

    def _content(self, parts: Sequence[str | Picture]) -> str | list[dict[str, Any]]:
        """Return a message's content for the API: one string, or typed parts if it has pictures."""
        if all(isinstance(part, str) for part in parts):
            return "\n".join(map(str, parts))
        content: list[dict[str, Any]] = []
        for part in parts:
            if isinstance(part, str):
                content.append({"type": "text", "text": part})
            else:
                content.append({"type": "image_url", "image_url": {"url": self._data_url(part)}})
        return content

    def _check_size(self, messages: Sequence[Message]) -> None:
        """Raise Failure if the messages' pictures are too many or too large for one request."""
        pictures = []
        for message in messages:
            pictures += [part for part in message.parts if isinstance(part, Picture)]
        sizes = (len(self._data_url(picture)) for picture in pictures)
        if len(pictures) > _MAX_PICTURES or sum(sizes) > _MAX_REQUEST_BYTES:
            raise Failure(
                f"the pictures exceed {_MAX_REQUEST_BYTES // MB} MB or {_MAX_PICTURES} in number"
            )

    def _request_body(self, messages: Sequence[Message], seed: int) -> dict[str, Any]:
        """Build the request, with the user's `--option` values. A value of None is left out."""
        self._check_size(messages)
        body = {
            "model": self._settings.model,
            "messages": [
                {"role": role, "content": self._content(parts)} for role, parts in messages
            ],
            "temperature": self._temperature,
            "max_completion_tokens": self._settings.max_tokens,
            "seed": seed if self._temperature else None,
            **self._settings.options,
        }
        return {key: value for key, value in body.items() if value is not None}

    def _exception_for(self, error: openai.APIStatusError) -> Exception:
        """Return the exception to raise for an HTTP error.

        An error that would fail every job becomes an AnnotateError, which stops the run. Any
        other becomes a Failure of one job.
        """
        message = error.body.get("message") if isinstance(error.body, dict) else None
        text = str(message or error.message)
        if self._key:
            text = text.replace(self._key, "[key]")
        status = error.status_code
        reason = f"HTTP {status}: {excerpt(text)}"
        if status in (401, 403):
            remedy = f"Put a valid key in the environment variable {self._settings.key_variable}."
        elif status in (404, 405):
            remedy = "Check --model, and --endpoint, which usually ends in /v1."
        elif status == 402 or error.code in _OUT_OF_CREDIT or error.type in _OUT_OF_CREDIT:
            remedy = "Add credit, then run the same command again."
        elif status == 400 and error.param in ("temperature", "seed", "max_completion_tokens"):
            remedy = f"Leave it out with --option {error.param}=null."
        elif status in (408, 429) or status >= 500:
            return Unanswered(reason)
        else:
            return Failure(reason)
        return AnnotateError(f"{self._settings.endpoint} answered {reason} {remedy}")

    def reply(self, messages: Sequence[Message], seed: int = 0) -> str:
        """Ask the server for the model's next turn. Raises Failure if there is no usable one."""
        try:
            # Not `completions.create`, which would walk through megabytes of pictures first.
            completion: Any = self._client.post(
                "/chat/completions", body=self._request_body(messages, seed), cast_to=object
            )
            choice = completion["choices"][0]
            finish_reason = choice.get("finish_reason")
            refusal = choice["message"].get("refusal")
            content = choice["message"].get("content")
        except openai.APITimeoutError:
            raise Unanswered(f"no reply within {self._settings.timeout:g} s") from None
        except openai.APIConnectionError:
            raise Unanswered(f"no connection to {self._settings.endpoint}") from None
        except openai.APIStatusError as error:
            raise self._exception_for(error) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unanswered("the server's answer is not a chat completion") from None
        if refusal:
            raise Failure(f"the model refused: {excerpt(str(refusal))}")
        if finish_reason in _FAILURE_BY_FINISH_REASON:
            raise Failure(_FAILURE_BY_FINISH_REASON[finish_reason])
        if not isinstance(content, str) or not content.strip():
            raise Failure("the reply is empty")
        return storable(content)
