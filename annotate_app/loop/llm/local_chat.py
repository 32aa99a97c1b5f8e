"""A transformers chat model on this machine, with or without sight."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL import Image

from annotate_app.errors import AnnotateError
from annotate_app.loop import weights
from annotate_app.loop.jobs import Failure
from annotate_app.loop.llm.messages import Message

MAX_SIDE = 1024


class LocalModel:
    def __init__(
        self,
        name: str,
        device: str | None = None,
        lora: str | None = None,
        *,
        split_images: bool = False,
    ) -> None:
        self.device = weights.device_of(device)
        with weights.loading(name, "a chat model"):
            config = transformers.AutoConfig.from_pretrained(name)
            self.has_sight = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
            kind = transformers.AutoModelForCausalLM
            if self.has_sight:
                kind = transformers.AutoModelForImageTextToText
            self.processor: Any = transformers.AutoProcessor.from_pretrained(name)
            self.model: Any = kind.from_pretrained(name, dtype=weights.dtype_on(self.device))
        if lora:
            from peft import PeftModel

            with weights.loading(lora, f"a LoRA for {name}"):
                self.model = PeftModel.from_pretrained(self.model, lora, is_trainable=True)
        self.model.to(self.device).eval()
        if not self.processor.chat_template:
            raise AnnotateError(f"{name} has no chat template. Give an instruction-tuned model.")
        self.tokenizer: Any = getattr(self.processor, "tokenizer", self.processor)
        self.context = getattr(config.get_text_config(), "max_position_embeddings", 10**9)
        images: Any = getattr(self.processor, "image_processor", None)
        if hasattr(images, "do_image_splitting"):
            images.do_image_splitting = split_images
        self.revision = weights.revision(name, lora)

    def plain(self, text: str) -> str:
        """Users' text must not pass for the model's own markers, such as `<image>`."""
        for marker in self.tokenizer.get_added_vocab():
            if marker[:1] in "<[" and marker in text:
                text = text.replace(marker, f"{marker[0]} {marker[1:]}")
        return text

    def turns(self, messages: Sequence[Message]) -> tuple[list[dict[str, Any]], list[Image.Image]]:
        """The conversation as a chat template takes it, and its pictures."""
        turns, pictures = [], []
        for role, parts in messages:
            content: list[dict[str, str]] = []
            for index, part in enumerate(parts, 1):
                if isinstance(part, str):
                    content.append(
                        {"type": "text", "text": self.plain(part) + "\n" * (index < len(parts))}
                    )
                else:
                    content.append({"type": "image"})
                    pictures.append(part.load(MAX_SIDE))
            said = content if self.has_sight else "".join(part["text"] for part in content)
            turns.append({"role": role, "content": said})
        return turns, pictures

    def render(self, messages: Sequence[Message]) -> tuple[str, list[Image.Image]]:
        turns, pictures = self.turns(messages)
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return self.processor.apply_chat_template(turns, **options), pictures

    def encode(self, text: str, pictures: Sequence[Image.Image] = ()) -> Any:
        shown = {"images": [list(pictures)]} if pictures else {}
        inputs = self.processor(text=[text], **shown, add_special_tokens=False, return_tensors="pt")
        if (length := inputs["input_ids"].shape[1]) >= self.context:
            raise Failure(f"it takes {length:,} tokens, and the model reads {self.context:,}")
        return inputs.to(self.device)


class LocalChat:
    def __init__(self, local: LocalModel, temperature: float, max_tokens: int, sees: bool) -> None:
        self._local, self._max_tokens, self.sees = local, max_tokens, sees and local.has_sight
        self._sampling = {"do_sample": bool(temperature), "temperature": temperature or None}

    def reply(self, messages: Sequence[Message], seed: int = 0) -> str:
        local = self._local
        inputs = local.encode(*local.render(messages))
        length = inputs["input_ids"].shape[1]
        most = min(self._max_tokens, local.context - length)
        torch.manual_seed(seed)
        said = local.model.generate(**inputs, max_new_tokens=most, **self._sampling)[0, length:]
        if len(said) >= most:
            raise Failure("the reply was cut off. Raise --max-tokens")
        return str(local.tokenizer.decode(said, skip_special_tokens=True))
