"""A local vision-language model as judge: each row's score is its probability of yes."""

import copy
import secrets

import torch

from annotate_app.errors import AnnotateError
from annotate_app.loop.jobs import Failure
from annotate_app.loop.judges.base import Answer, JudgeInput, Question, Work
from annotate_app.loop.llm.local_chat import LocalModel
from annotate_app.loop.llm.messages import Message
from annotate_app.loop.settings import JudgeSettings
from annotate_app.protocol import Protocol
from annotate_app.records import NOT_APPLICABLE, SCORED

_LEAST = 0.1  # of the probability that must fall on the words offered


def wording(question: Question) -> str:
    absent = ", or Absent if it has nothing of the kind" * question.may_not_apply
    return f"\nStatement: {question.text}\nIs the statement true of it? Answer Yes or No{absent}."


class LocalJudge:
    def __init__(self, settings: JudgeSettings, protocol: Protocol) -> None:
        name, self._scale = str(settings.model), protocol.scale
        self.local = LocalModel(name, settings.device, split_images=settings.split_images)
        if not self.local.has_sight:
            raise AnnotateError(f"{name} cannot see images. Give a vision-language model.")
        self.revision = self.local.revision
        self._words = [self._first_tokens(word) for word in ("Yes", "No", "Absent")]

    def _first_tokens(self, word: str) -> list[int]:
        tokenizer = self.local.tokenizer
        forms = (space + form for space in ("", " ") for form in (word, word.lower()))
        firsts = {tokenizer.encode(form, add_special_tokens=False)[0] for form in forms}
        return sorted(id_ for id_ in firsts if len(tokenizer.decode(id_).strip()) > 1)

    def _answer(self, question: Question, logits: torch.Tensor) -> Answer:
        chances = logits.float().softmax(-1)
        yes, no, absent = (float(chances[ids].sum()) for ids in self._words)
        if question.may_not_apply and absent > max(yes + no, _LEAST):
            return Answer(NOT_APPLICABLE, None, f"P(absent) = {absent:.2f}")
        if not yes + no >= _LEAST:
            raise Failure(f"the model answers neither yes nor no to {question.key}")
        share, scale = yes / (yes + no), self._scale
        return Answer(SCORED, scale.low + share * (scale.high - scale.low), f"P(yes) = {share:.2f}")

    @torch.inference_mode()
    def score(self, sheet: JudgeInput, work: Work) -> dict[int, Answer]:
        """All that comes before the question, the image included, goes through the model once."""
        local, marker = self.local, secrets.token_hex()
        parts = [*sheet.preamble(), "To be judged:", *work, marker]
        text, pictures = local.render([Message("user", parts)])
        before, _, after = text.partition(marker)
        seen = local.model(
            **local.encode(before.rstrip("\n"), pictures), use_cache=True, logits_to_keep=1
        )
        answers = {}
        for question in sheet.questions:
            asked = local.encode(local.plain(wording(question)) + after)["input_ids"]
            cache = copy.deepcopy(seen.cache)
            logits = local.model(input_ids=asked, cache=cache, logits_to_keep=1).logits
            answers[question.id] = self._answer(question, logits[0, -1])
        return answers
