"""Any server that speaks OpenAI's chat completions.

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

_MAX_PICTURES, _MAX_REQUEST = 500, 50 * MB  # the OpenAI API's limits on one request
_OUT_OF_CREDIT = ("insufficient_quota", "credit_balance_exhausted")
_ENDINGS = {
    "length": "the reply was cut off. Raise --max-tokens",
    "content_filter": "the server's content filter withheld the reply",
}


class Chat:
    def __init__(
        self,
        settings: ModelSettings,
        temperature: float = 0,
        *,
        sees: bool = True,
        side: int = MAX_SIDE,
    ) -> None:
        self.sees, self._settings, self._temperature = sees, settings, temperature
        self._key = os.environ.get(settings.key_variable, "").strip()
        self._client = openai.OpenAI(
            base_url=settings.endpoint,
            api_key=self._key or "none",  # the client insists on one; local servers do not
            timeout=settings.timeout,
            max_retries=settings.retries,
        )
        self._url = lru_cache(64)(lambda picture: picture.data_url(side))  # references recur

    def _content(self, parts: Sequence[str | Picture]) -> str | list[dict[str, Any]]:
        if all(isinstance(part, str) for part in parts):
            return "\n".join(map(str, parts))
        return [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image_url", "image_url": {"url": self._url(part)}}
            for part in parts
        ]

    def _body(self, messages: Sequence[Message], seed: int) -> dict[str, Any]:
        shown = [part for one in messages for part in one.parts if isinstance(part, Picture)]
        if len(shown) > _MAX_PICTURES or sum(len(self._url(one)) for one in shown) > _MAX_REQUEST:
            raise Failure(
                f"the pictures exceed {_MAX_REQUEST // MB} MB or {_MAX_PICTURES} in number"
            )
        body = {
            "model": self._settings.model,
            "messages": [
                {"role": one.role, "content": self._content(one.parts)} for one in messages
            ],
            "temperature": self._temperature,
            "max_completion_tokens": self._settings.max_tokens,
            "seed": seed if self._temperature else None,
        } | self._settings.options
        return {key: value for key, value in body.items() if value is not None}

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        """What would fail every job stops the run. The rest fails one job."""
        said = error.body.get("message") if isinstance(error.body, dict) else None
        text = str(said or error.message)
        status, settings = error.status_code, self._settings
        why = f"HTTP {status}: {excerpt(text.replace(self._key, '[key]') if self._key else text)}"
        if status in (401, 403):
            remedy = f"Put a valid key in the environment variable {settings.key_variable}."
        elif status in (404, 405):
            remedy = "Check --model, and --endpoint, which usually ends in /v1."
        elif status == 402 or {error.code, error.type} & {*_OUT_OF_CREDIT}:
            remedy = "Add credit, then run the same command again."
        elif status == 400 and error.param in ("temperature", "seed", "max_completion_tokens"):
            remedy = f"Leave it out with --option {error.param}=null."
        else:
            return Unanswered(why) if status in (408, 429) or status >= 500 else Failure(why)
        return AnnotateError(f"{settings.endpoint} answered {why} {remedy}")

    def reply(self, messages: Sequence[Message], seed: int = 0) -> str:
        try:
            # `post` spares megabytes of pictures the walk that `completions.create` makes.
            answer: Any = self._client.post(
                "/chat/completions", body=self._body(messages, seed), cast_to=object
            )
            choice = answer["choices"][0]
            ending, message = choice.get("finish_reason"), choice["message"]
            refusal, content = message.get("refusal"), message.get("content")
        except openai.APITimeoutError:
            raise Unanswered(f"no reply within {self._settings.timeout:g} s") from None
        except openai.APIConnectionError:
            raise Unanswered(f"no connection to {self._settings.endpoint}") from None
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Unanswered("the server's answer is not a chat completion") from None
        if refusal:
            raise Failure(f"the model refused: {excerpt(str(refusal))}")
        if ending in _ENDINGS:
            raise Failure(_ENDINGS[ending])
        if not isinstance(content, str) or not content.strip():
            raise Failure("the reply is empty")
        return storable(content)
