"""Diffusion-DPO (arXiv 2311.12908) on a LoRA, against the frozen base.

Every random draw comes from a seed and a position, never from a running state, so an update is
the same after a resume and on any number of processes.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import PartialState
from accelerate.utils import reduce
from peft import LoraConfig, get_peft_model_state_dict
from PIL import Image, ImageOps
from torch import Tensor

from annotate_app.atomic import draft_of
from annotate_app.errors import AnnotateError
from annotate_app.loop.generator.pipeline import Generator
from annotate_app.loop.generator.run import seed_of
from annotate_app.loop.training.config import Teach
from annotate_app.loop.training.denoisers import Condition, denoiser_of

_ATTENTION = r".*\.(to_[qkv]|to_out(\.0)?|to_qkv_mlp_proj|add_[qkv]_proj|to_add_out)"
_STATE = "state.pt"


@dataclass(frozen=True)
class Pair:
    """On the CPU, so that a round's pairs need not fit on the device."""

    latents: Tensor  # the chosen image, then the rejected one
    given: Condition


def loss_of(margins: Tensor, beta: float) -> Tensor:
    """A margin is (e_l - e_l_ref) - (e_w - e_w_ref), where e is the denoising error."""
    return -torch.nn.functional.logsigmoid(beta * margins)


class Learner:
    def __init__(self, generator: Generator, settings: Teach, seed: int) -> None:
        self._generator, self._settings, self._seed = generator, settings, seed
        self.denoiser = denoiser_of(generator.pipeline, generator.size)
        net = self.denoiser.net.requires_grad_(False)
        torch.manual_seed(seed)
        rank = settings.rank
        kinds = {name for name, part in net.named_modules() if isinstance(part, torch.nn.Linear)}
        targets = sorted(name for name in kinds if re.fullmatch(_ATTENTION, name))
        net.add_adapter(LoraConfig(r=rank, lora_alpha=rank, target_modules=targets))
        if settings.gradient_checkpointing:
            net.enable_gradient_checkpointing()
        self.weights: list[Tensor] = [one for one in net.parameters() if one.requires_grad]
        for one in self.weights:
            one.data = one.data.float()
        self._optimizer = torch.optim.AdamW(self.weights, settings.learning_rate)

    @torch.no_grad()
    def encode(
        self, text: str, pictures: Sequence[Image.Image], chosen: Image.Image, rejected: Image.Image
    ) -> Pair:
        denoiser = self.denoiser
        both = [
            denoiser.latents(ImageOps.fit(one, (denoiser.size,) * 2)) for one in (chosen, rejected)
        ]
        given = denoiser.condition(text, pictures)
        return Pair(torch.cat(both).cpu(), {name: value.cpu() for name, value in given.items()})

    @contextmanager
    def _as_base(self) -> Iterator[None]:
        self.denoiser.net.disable_adapters()
        try:
            with torch.no_grad():
                yield
        finally:
            self.denoiser.net.enable_adapters()

    def margins(self, pairs: Sequence[Pair], seeds: Sequence[int]) -> Tensor:
        """Of pairs alike in shape. The two images of each share one noise and one time."""
        device, draws = self.denoiser.device, [torch.Generator().manual_seed(s) for s in seeds]

        def twice(parts: list[Tensor]) -> Tensor:
            return torch.cat(parts).repeat_interleave(2, 0).to(device)

        inputs = (
            torch.cat([pair.latents for pair in pairs]).to(device),
            twice([torch.randn(pairs[0].latents[:1].shape, generator=draw) for draw in draws]),
            twice([torch.rand(1, generator=draw) for draw in draws]),
            {name: twice([pair.given[name] for pair in pairs]) for name in pairs[0].given},
        )
        with self._as_base():
            base = self.denoiser.error(*inputs)
        chosen, rejected = (self.denoiser.error(*inputs) - base).view(-1, 2).unbind(1)
        return rejected - chosen

    def _passes(self, drawn: Sequence[tuple[Pair, int]]) -> Iterator[list[tuple[Pair, int]]]:
        alike = defaultdict(list)
        for pair, seed in drawn:
            alike[str([value.shape for value in pair.given.values()])].append((pair, seed))
        size = self._settings.batch
        return (own[at : at + size] for own in alike.values() for at in range(0, len(own), size))

    def share(self, pairs: int, *position: int) -> list[tuple[int, int]]:
        """This process's part of one update: which of the pairs, each with its seed."""
        state, names = PartialState(), [*map(str, position)]
        order = torch.randperm(
            pairs, generator=torch.Generator().manual_seed(seed_of(self._seed, *names))
        )
        slots = range(state.process_index, self._settings.pairs, state.num_processes)
        return [
            (int(order[slot % pairs]), seed_of(self._seed, *names, str(slot))) for slot in slots
        ]

    def update(self, drawn: Sequence[tuple[Pair, int]]) -> float:
        """One step on this process's share, with gradients summed over all. Returns the loss."""
        total = torch.zeros(1, device=self.denoiser.device)
        for one in self.weights:
            one.grad = torch.zeros_like(one)
        for batch in self._passes(drawn):
            margins = self.margins([pair for pair, _ in batch], [seed for _, seed in batch])
            loss = loss_of(margins, self._settings.beta).sum() / self._settings.pairs
            torch.autograd.backward(loss)
            total += loss.detach()
        gradients = [one.grad for one in self.weights if one.grad is not None]
        summed: Tensor = reduce(torch.cat([total, *(one.flatten() for one in gradients)]), "sum")
        if not summed.isfinite().all():
            raise AnnotateError(
                "Teaching diverged. Lower teach.learning_rate or teach.beta, under a new name."
            )
        parts = torch.split(summed[1:], [one.numel() for one in gradients])
        for one, part in zip(gradients, parts, strict=True):
            one.copy_(part.view_as(one))
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0)
        self._optimizer.step()
        return float(summed[0])

    def save(self, folder: Path) -> None:
        """A LoRA that `generate --lora` loads, and what resuming needs. Whole or not at all."""
        layers = {f"{self.denoiser.part}_lora_layers": get_peft_model_state_dict(self.denoiser.net)}
        state = {"weights": self.weights, "optimizer": self._optimizer.state_dict()}
        with draft_of(folder) as draft:
            type(self._generator.pipeline).save_lora_weights(draft, **layers)
            torch.save(state, draft / _STATE)

    def restore(self, folder: Path) -> None:
        state = torch.load(folder / _STATE, map_location="cpu", weights_only=True)
        for one, saved in zip(self.weights, state["weights"], strict=True):
            one.data.copy_(saved)
        self._optimizer.load_state_dict(state["optimizer"])
