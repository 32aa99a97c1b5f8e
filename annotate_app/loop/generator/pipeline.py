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
    """A loaded text-to-image pipeline, with the LoRA that its settings name."""

    def __init__(self, settings: GeneratorSettings) -> None:
        self.settings = settings
        device = weights.choose_device(settings.device)
        with weights.loading(settings.model, "a diffusers pipeline"):
            self.pipeline: Any = diffusers.DiffusionPipeline.from_pretrained(
                settings.model, dtype=weights.dtype_on(device)
            ).to(device)
        self._parameters = inspect.signature(self.pipeline.__call__).parameters
        if "prompt" not in self._parameters:
            raise AnnotateError(f"{settings.model} takes no prompt. Give a text-to-image pipeline.")
        if settings.lora:
            with weights.loading(settings.lora, f"a LoRA for {settings.model}"):
                self.pipeline.load_lora_weights(settings.lora)
                if not self.pipeline.get_list_adapters():  # diffusers only logs this
                    raise ValueError("none of its weights fits the pipeline")
        self.pipeline.set_progress_bar_config(disable=True)
        self.revision = weights.revision(settings.model, settings.lora)
        # With a `strength`, `image` is a start to paint over, not a reference.
        self.takes_pictures = "image" in self._parameters and "strength" not in self._parameters

    @property
    def size(self) -> int:
        """Return the side of an image in pixels: that of the settings, or else the pipeline's."""
        if self.settings.size:
            return self.settings.size
        if unet := getattr(self.pipeline, "unet", None):
            latent_side = unet.config.sample_size
        else:
            latent_side = getattr(self.pipeline, "default_sample_size", 128)
        return int(latent_side * getattr(self.pipeline, "vae_scale_factor", 8))

    def _is_too_long(self, prompt: str, tokenizer: Any) -> bool:
        """Return True if the prompt has more tokens than this tokenizer's encoder is given."""
        text = prompt
        if tokenizer.chat_template:
            text = tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        limit = tokenizer.model_max_length
        pipeline_limit = self._parameters.get("max_sequence_length")
        if pipeline_limit and pipeline_limit.default:
            limit = min(limit, pipeline_limit.default)
        return bool(len(tokenizer(text).input_ids) > limit)

    def truncates(self, prompt: str) -> bool:
        """Return True if none of the pipeline's text encoders reads the whole prompt."""
        tokenizers = [
            getattr(component, "tokenizer", component)  # a processor holds its tokenizer
            for name, component in self.pipeline.components.items()
            if name.startswith("tokenizer") and component is not None
        ]
        if not tokenizers:
            return False
        return all(self._is_too_long(prompt, tokenizer) for tokenizer in tokenizers)

    def draw(
        self, prompts: Sequence[str], seeds: Sequence[int], pictures: Sequence[Image.Image] = ()
    ) -> list[Image.Image | Failure]:
        """Draw one image for each prompt and seed. The reference pictures go to all of them."""
        settings = self.settings
        # Left to themselves, some pipelines take the size of the first reference.
        size = self.size if pictures else settings.size
        options = {
            "num_inference_steps": settings.steps,
            "guidance_scale": settings.guidance,
            "height": size,
            "width": size,
            "image": list(pictures) if pictures else None,
        }
        try:
            output = self.pipeline(
                prompt=list(prompts),
                generator=[torch.Generator().manual_seed(seed) for seed in seeds],
                output_type="np",
                **{key: value for key, value in options.items() if value is not None},
            )
        except torch.OutOfMemoryError:
            raise AnnotateError("The device ran out of memory. Lower --batch.") from None
        except (ValueError, TypeError) as error:
            if pictures:  # most likely one that is too small or too narrow
                return [Failure(f"the pipeline refused: {error}") for _ in prompts]
            raise AnnotateError(f"{settings.model} refused the settings: {error}") from None
        unsafe_flags = getattr(output, "nsfw_content_detected", None)
        if not unsafe_flags:
            unsafe_flags = [False] * len(prompts)
        return [
            _image_or_failure(values, unsafe)
            for values, unsafe in zip(output.images, unsafe_flags, strict=True)
        ]


def _image_or_failure(values: Any, unsafe: bool) -> Image.Image | Failure:
    """Turn a pipeline's array into an image, unless it was withheld or is not all numbers.

    Either would otherwise be stored as a black image, and scored.
    """
    if unsafe:
        return Failure("the pipeline's safety checker withheld the image")
    if not np.isfinite(values).all():
        return Failure("the pipeline gave values that are not numbers")
    return Image.fromarray((values * 255).round().astype(np.uint8))
