"""A diffusers pipeline, called in the same way whatever its family."""

import inspect
from collections.abc import Sequence
from typing import Any

import diffusers
import numpy as np
import torch
from PIL import Image

from annotate_app.errors import AnnotateError
from annotate_app.loop import weights
from annotate_app.loop.jobs import Failure
from annotate_app.loop.settings import GeneratorSettings

diffusers.utils.logging.set_verbosity_error()
diffusers.utils.logging.disable_progress_bar()


class Generator:
    def __init__(self, settings: GeneratorSettings) -> None:
        self.settings, device = settings, weights.device_of(settings.device)
        with weights.loading(settings.model, "a diffusers pipeline"):
            self.pipeline: Any = diffusers.DiffusionPipeline.from_pretrained(
                settings.model, dtype=weights.dtype_on(device)
            ).to(device)
        self._takes = inspect.signature(self.pipeline.__call__).parameters
        if "prompt" not in self._takes:
            raise AnnotateError(f"{settings.model} takes no prompt. Give a text-to-image pipeline.")
        if settings.lora:
            with weights.loading(settings.lora, f"a LoRA for {settings.model}"):
                self.pipeline.load_lora_weights(settings.lora)
                if not self.pipeline.get_list_adapters():  # diffusers only logs this
                    raise ValueError("none of its weights fits the pipeline")
        self.pipeline.set_progress_bar_config(disable=True)
        self.revision = weights.revision(settings.model, settings.lora)
        # With a `strength`, `image` is a start to paint over, not a reference.
        self.takes_pictures = "image" in self._takes and "strength" not in self._takes

    @property
    def size(self) -> int:
        pipeline = self.pipeline
        unet = getattr(pipeline, "unet", None)
        side = unet.config.sample_size if unet else getattr(pipeline, "default_sample_size", 128)
        return self.settings.size or int(side * getattr(pipeline, "vae_scale_factor", 8))

    def truncates(self, prompt: str) -> bool:
        """True if no text encoder reads all of it."""
        longest = self._takes.get("max_sequence_length")
        cut = []
        for name, tokenizer in self.pipeline.components.items():
            if name.startswith("tokenizer") and tokenizer is not None:
                tokenizer, text = getattr(tokenizer, "tokenizer", tokenizer), prompt
                if tokenizer.chat_template:
                    turn = [{"role": "user", "content": prompt}]
                    text = tokenizer.apply_chat_template(
                        turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
                    )
                limit = min(tokenizer.model_max_length, (longest and longest.default) or np.inf)
                cut.append(len(tokenizer(text).input_ids) > limit)
        return bool(cut) and all(cut)

    def draw(
        self, prompts: Sequence[str], seeds: Sequence[int], pictures: Sequence[Image.Image] = ()
    ) -> list[Image.Image | Failure]:
        """One image for each prompt. The reference pictures go to all of them."""
        # Left to themselves, some pipelines take the size of the first reference.
        settings, size = self.settings, self.size if pictures else self.settings.size
        asked = {
            "num_inference_steps": settings.steps,
            "guidance_scale": settings.guidance,
            "height": size,
            "width": size,
            "image": list(pictures) or None,
        }
        try:
            made = self.pipeline(
                prompt=list(prompts),
                generator=[torch.Generator().manual_seed(seed) for seed in seeds],
                output_type="np",
                **{key: value for key, value in asked.items() if value is not None},
            )
        except torch.OutOfMemoryError:
            raise AnnotateError("The device ran out of memory. Lower --batch.") from None
        except (ValueError, TypeError) as error:
            if pictures:  # most likely one that is too small or too narrow
                return [Failure(f"the pipeline refused: {error}") for _ in prompts]
            raise AnnotateError(f"{settings.model} refused the settings: {error}") from None
        unsafe = getattr(made, "nsfw_content_detected", None) or [False] * len(prompts)
        return [_image(*one) for one in zip(made.images, unsafe, strict=True)]


def _image(values: Any, unsafe: bool) -> Image.Image | Failure:
    """Both failures would otherwise be stored as a black image, and scored."""
    if unsafe:
        return Failure("the pipeline's safety checker withheld the image")
    if not np.isfinite(values).all():
        return Failure("the pipeline gave values that are not numbers")
    return Image.fromarray((values * 255).round().astype(np.uint8))
