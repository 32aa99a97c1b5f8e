"""The denoising error of each family of pipeline, with the inputs that the pipeline itself gives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from annotate_app.errors import AnnotateError, listing

Condition = dict[str, Tensor]  # each with a first axis of one


class Denoiser(ABC):
    part = "transformer"  # of the pipeline, which gets the LoRA

    def __init__(self, pipeline: Any, size: int) -> None:
        self.pipeline, self.size, self.net = pipeline, size, getattr(pipeline, self.part)
        self.device: torch.device = self.net.device

    def _pixels(self, picture: Image.Image) -> Tensor:
        values: Tensor = self.pipeline.image_processor.preprocess(picture)
        return values.to(self.device, self.pipeline.vae.dtype)

    def latents(self, picture: Image.Image) -> Tensor:
        vae = self.pipeline.vae
        encoded = vae.encode(self._pixels(picture))
        found: Tensor = encoded.latent_dist.mode() if "latent_dist" in encoded else encoded.latents
        shift = vae.config.get("shift_factor") or 0
        return (found - shift) * float(vae.config.scaling_factor)

    @abstractmethod
    def condition(self, text: str, pictures: Sequence[Image.Image]) -> Condition: ...

    @abstractmethod
    def noised(self, clean: Tensor, noise: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For levels from 0 to 1: the input, the time as the pipeline counts it, and the target."""

    @abstractmethod
    def predict(self, noisy: Tensor, time: Tensor, given: Condition) -> Tensor: ...

    def error(self, clean: Tensor, noise: Tensor, level: Tensor, given: Condition) -> Tensor:
        noisy, time, target = self.noised(clean.float(), noise, level)
        guess = self.predict(noisy.to(self.net.dtype), time, given)
        return (guess.float() - target).square().flatten(1).mean(1)


class StableDiffusion(Denoiser):
    part = "unet"

    def __init__(self, pipeline: Any, size: int) -> None:
        from diffusers import DDPMScheduler

        super().__init__(pipeline, size)
        self._schedule = DDPMScheduler.from_config(pipeline.scheduler.config)

    def condition(self, text: str, pictures: Sequence[Image.Image]) -> Condition:
        return {"text": self.pipeline.encode_prompt(text, self.device, 1, False)[0]}

    def noised(self, clean: Tensor, noise: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        schedule = self._schedule
        time = (level * schedule.config.num_train_timesteps).long()
        targets = {
            "epsilon": noise,
            "sample": clean,
            "v_prediction": schedule.get_velocity(clean, noise, time),
        }
        return (
            schedule.add_noise(clean, noise, time),
            time,
            targets[schedule.config.prediction_type],
        )

    def predict(self, noisy: Tensor, time: Tensor, given: Condition) -> Tensor:
        added = {name: value for name, value in given.items() if name != "text"}
        guess: Tensor = self.net(noisy, time, given["text"], added_cond_kwargs=added).sample
        return guess


class StableDiffusionXL(StableDiffusion):
    def condition(self, text: str, pictures: Sequence[Image.Image]) -> Condition:
        tokens, _, pooled, _ = self.pipeline.encode_prompt(
            text, device=self.device, do_classifier_free_guidance=False
        )
        framing = [[self.size, self.size, 0, 0, self.size, self.size]]  # source, crop, target
        return {"text": tokens, "text_embeds": pooled, "time_ids": tokens.new_tensor(framing)}


class _Flow(Denoiser):
    def noised(self, clean: Tensor, noise: Tensor, level: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        share = level.view(-1, *[1] * (clean.ndim - 1))
        time = level * self.pipeline.scheduler.config.num_train_timesteps
        return clean.lerp(noise, share), time, noise - clean


class StableDiffusion3(_Flow):
    def condition(self, text: str, pictures: Sequence[Image.Image]) -> Condition:
        tokens, _, pooled, _ = self.pipeline.encode_prompt(
            text, None, None, device=self.device, do_classifier_free_guidance=False
        )
        return {"encoder_hidden_states": tokens, "pooled_projections": pooled}

    def predict(self, noisy: Tensor, time: Tensor, given: Condition) -> Tensor:
        guess: Tensor = self.net(hidden_states=noisy, timestep=time, **given).sample
        return guess


class Flux2Klein(_Flow):
    """Reference pictures follow the image's own tokens, and only those enter the error."""

    def latents(self, picture: Image.Image) -> Tensor:
        found: Tensor = self.pipeline._encode_vae_image(self._pixels(picture), None)
        return found

    def _reference(self, picture: Image.Image) -> Tensor:
        processor, unit = self.pipeline.image_processor, 2 * self.pipeline.vae_scale_factor
        if picture.width * picture.height > 1024**2:
            picture = processor._resize_to_target_area(picture, 1024**2)
        width, height = (side // unit * unit for side in picture.size)
        values: Tensor = processor.preprocess(
            picture, height=height, width=width, resize_mode="crop"
        )
        return values

    def condition(self, text: str, pictures: Sequence[Image.Image]) -> Condition:
        pipeline = self.pipeline
        given = dict(
            zip(("text", "text_ids"), pipeline.encode_prompt(text, self.device), strict=True)
        )
        if pictures:
            given["pictures"], given["picture_ids"] = pipeline.prepare_image_latents(
                list(map(self._reference, pictures)), 1, None, self.device, pipeline.vae.dtype
            )
        return given

    def predict(self, noisy: Tensor, time: Tensor, given: Condition) -> Tensor:
        own = self.pipeline._pack_latents(noisy)
        tokens, ids = own, self.pipeline._prepare_latent_ids(noisy).to(self.device)
        if "pictures" in given:
            tokens = torch.cat([own, given["pictures"]], 1)
            ids = torch.cat([ids, given["picture_ids"]], 1)
        guess: Tensor = self.net(
            hidden_states=tokens,
            timestep=time.to(noisy.dtype) / 1000,
            encoder_hidden_states=given["text"],
            txt_ids=given["text_ids"],
            img_ids=ids,
        ).sample
        return guess[:, : own.shape[1]].transpose(1, 2).reshape(noisy.shape)


FAMILIES: dict[str, type[Denoiser]] = {
    "StableDiffusionPipeline": StableDiffusion,
    "StableDiffusionXLPipeline": StableDiffusionXL,
    "StableDiffusion3Pipeline": StableDiffusion3,
    "Flux2KleinPipeline": Flux2Klein,
}


def denoiser_of(pipeline: Any, size: int) -> Denoiser:
    if (name := type(pipeline).__name__) not in FAMILIES:
        raise AnnotateError(
            f"A {name} cannot be taught here; these can: {listing(FAMILIES)}. For a trainer of "
            "your own, use: annotate-app export STUDY preferences"
        )
    return FAMILIES[name](pipeline, size)
