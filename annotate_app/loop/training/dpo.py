"""Training a generator's LoRA by Diffusion-DPO (arXiv 2311.12908), against its frozen base model.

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
from annotate_app.loop.generator.run import derive_seed
from annotate_app.loop.jobs import in_batches
from annotate_app.loop.training.config import Teach
from annotate_app.loop.training.denoisers import Condition, denoiser_of

_ATTENTION_LAYERS = r".*\.(to_[qkv]|to_out(\.0)?|to_qkv_mlp_proj|add_[qkv]_proj|to_add_out)"
_STATE_FILE = "state.pt"


@dataclass(frozen=True)
class Pair:
    """A chosen and a rejected image of one prompt, encoded for training.

    It is kept on the CPU, so that a round's pairs need not fit on the device.
    """

    latents: Tensor  # the chosen image, then the rejected one
    given: Condition  # the prompt and references that both were drawn from


SeededPair = tuple[Pair, int]  # a pair, and the seed of the noise that is added to it


def dpo_loss(margins: Tensor, beta: float) -> Tensor:
    """Return the loss of each pair from its margin, which `Learner.margins` defines."""
    return -torch.nn.functional.logsigmoid(beta * margins)


class Learner:
    """A generator with a new LoRA on its attention layers, and the optimizer that trains it."""

    def __init__(self, generator: Generator, settings: Teach, seed: int) -> None:
        self._generator = generator
        self._settings = settings
        self._seed = seed
        self.denoiser = denoiser_of(generator.pipeline, generator.size)
        net = self.denoiser.net.requires_grad_(False)
        torch.manual_seed(seed)
        targets = sorted(
            name
            for name, module in net.named_modules()
            if isinstance(module, torch.nn.Linear) and re.fullmatch(_ATTENTION_LAYERS, name)
        )
        rank = settings.rank
        net.add_adapter(LoraConfig(r=rank, lora_alpha=rank, target_modules=targets))
        if settings.gradient_checkpointing:
            net.enable_gradient_checkpointing()
        self.weights: list[Tensor] = [weight for weight in net.parameters() if weight.requires_grad]
        for weight in self.weights:
            weight.data = weight.data.float()
        self._optimizer = torch.optim.AdamW(self.weights, settings.learning_rate)

    @torch.no_grad()
    def encode(
        self, text: str, pictures: Sequence[Image.Image], chosen: Image.Image, rejected: Image.Image
    ) -> Pair:
        """Encode a chosen and a rejected image, with their prompt and reference pictures."""
        denoiser = self.denoiser
        square = (denoiser.size, denoiser.size)
        latents = [denoiser.latents(ImageOps.fit(image, square)) for image in (chosen, rejected)]
        condition = denoiser.condition(text, pictures)
        on_cpu = {name: value.cpu() for name, value in condition.items()}
        return Pair(torch.cat(latents).cpu(), on_cpu)

    @contextmanager
    def _without_lora(self) -> Iterator[None]:
        """Switch off the LoRA and the gradients, so that the network is the frozen base."""
        self.denoiser.net.disable_adapters()
        try:
            with torch.no_grad():
                yield
        finally:
            self.denoiser.net.enable_adapters()

    def margins(self, pairs: Sequence[Pair], seeds: Sequence[int]) -> Tensor:
        """Return, for each pair, how much more the LoRA helps the chosen image than the rejected.

        A margin is (e_l - e_l_ref) - (e_w - e_w_ref). Here e is the denoising error, w the chosen
        image, l the rejected one, and ref the base model. The two images of a pair share one noise
        and one time. All the pairs must have tensors of the same shapes.
        """
        device = self.denoiser.device

        def for_both_images(per_pair: list[Tensor]) -> Tensor:
            return torch.cat(per_pair).repeat_interleave(2, 0).to(device)

        rngs = [torch.Generator().manual_seed(seed) for seed in seeds]
        image_shape = pairs[0].latents[:1].shape
        clean = torch.cat([pair.latents for pair in pairs]).to(device)
        noise = for_both_images([torch.randn(image_shape, generator=rng) for rng in rngs])
        level = for_both_images([torch.rand(1, generator=rng) for rng in rngs])
        condition = {}
        for name in pairs[0].given:
            condition[name] = for_both_images([pair.given[name] for pair in pairs])

        with self._without_lora():
            base_error = self.denoiser.error(clean, noise, level, condition)
        error_change = self.denoiser.error(clean, noise, level, condition) - base_error
        chosen, rejected = error_change.view(-1, 2).unbind(1)
        return rejected - chosen

    def _batches(self, seeded_pairs: Sequence[SeededPair]) -> Iterator[Sequence[SeededPair]]:
        """Yield batches of pairs whose shapes match, so that each takes one pass of the model."""
        by_shapes = defaultdict(list)
        for pair, seed in seeded_pairs:
            shapes = tuple(value.shape for value in pair.given.values())
            by_shapes[shapes].append((pair, seed))
        for group in by_shapes.values():
            yield from in_batches(group, self._settings.batch)

    def share(self, pair_count: int, *position: int) -> list[tuple[int, int]]:
        """Choose this process's pairs for one update, and return each one's index and seed.

        `position` identifies the update: its round, and its number within the round.
        """
        state = PartialState()
        names = [str(number) for number in position]
        rng = torch.Generator().manual_seed(derive_seed(self._seed, *names))
        order = torch.randperm(pair_count, generator=rng)
        chosen = []
        for slot in range(state.process_index, self._settings.pairs, state.num_processes):
            index = int(order[slot % pair_count])
            chosen.append((index, derive_seed(self._seed, *names, str(slot))))
        return chosen

    def _sum_over_processes(self, loss: Tensor) -> float:
        """Replace each gradient with its sum over all processes, and return the summed loss."""
        gradients = [weight.grad for weight in self.weights if weight.grad is not None]
        flattened = [gradient.flatten() for gradient in gradients]
        # One tensor, with the loss first, so that the processes make a single exchange.
        summed: Tensor = reduce(torch.cat([loss, *flattened]), "sum")
        if not summed.isfinite().all():
            raise AnnotateError(
                "Teaching diverged. Lower teach.learning_rate or teach.beta, under a new name."
            )
        parts = torch.split(summed[1:], [gradient.numel() for gradient in gradients])
        for gradient, part in zip(gradients, parts, strict=True):
            gradient.copy_(part.view_as(gradient))
        return float(summed[0])

    def update(self, seeded_pairs: Sequence[SeededPair]) -> float:
        """Take one optimizer step, and return its loss.

        Each process passes its own share of the pairs, and their gradients are summed.
        """
        process_loss = torch.zeros(1, device=self.denoiser.device)
        for weight in self.weights:
            weight.grad = torch.zeros_like(weight)
        for batch in self._batches(seeded_pairs):
            pairs = [pair for pair, _ in batch]
            seeds = [seed for _, seed in batch]
            margins = self.margins(pairs, seeds)
            loss = dpo_loss(margins, self._settings.beta).sum() / self._settings.pairs
            torch.autograd.backward(loss)
            process_loss += loss.detach()
        total_loss = self._sum_over_processes(process_loss)
        torch.nn.utils.clip_grad_norm_(self.weights, 1.0)
        self._optimizer.step()
        return total_loss

    def save(self, folder: Path) -> None:
        """Save a LoRA that `generate --lora` loads, and the state that `restore` needs.

        The folder appears whole or not at all.
        """
        layers = {f"{self.denoiser.part}_lora_layers": get_peft_model_state_dict(self.denoiser.net)}
        state = {"weights": self.weights, "optimizer": self._optimizer.state_dict()}
        with draft_of(folder) as draft:
            type(self._generator.pipeline).save_lora_weights(draft, **layers)
            torch.save(state, draft / _STATE_FILE)

    def restore(self, folder: Path) -> None:
        """Load the weights and the optimizer's state that `save` wrote, to resume training."""
        state = torch.load(folder / _STATE_FILE, map_location="cpu", weights_only=True)
        for weight, saved in zip(self.weights, state["weights"], strict=True):
            weight.data.copy_(saved)
        self._optimizer.load_state_dict(state["optimizer"])
