"""One process's part in co-training: its share of each step, in time with the others."""

import gc
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache, partial
from typing import Any

import torch
from accelerate import PartialState

from annotate_app.db.models import Prompt
from annotate_app.errors import AnnotateError
from annotate_app.formats.options import Progress, no_progress
from annotate_app.loop import run_records
from annotate_app.loop.generator.pipeline import Generator
from annotate_app.loop.generator.run import generate, load_generator
from annotate_app.loop.jobs import Outcome
from annotate_app.loop.judges.base import Scorer
from annotate_app.loop.judges.run import judge, load_judge
from annotate_app.loop.reasoner.run import reason
from annotate_app.loop.training.config import Config
from annotate_app.study.folder import StudyFolder
from annotate_app.study.plan_settings import current_plan

_LONGEST_WAIT = timedelta(days=2)  # for another process to finish its share


class NeedsRatings(Exception):
    """People are the reward, and have yet to rate. The message says what to do."""


class Worker:
    def __init__(
        self,
        study: StudyFolder,
        config: Config,
        say: Callable[[str], None],
        progress: Progress,
        scorer: Scorer | None,
    ) -> None:
        on_cpu = config.generator.device == "cpu" or not torch.accelerator.is_available()
        state = PartialState(cpu=on_cpu, timeout=_LONGEST_WAIT)
        self.study, self.config, self.leads = study, config, bool(state.is_main_process)
        self._rank, self._size, self._device = (
            state.process_index,
            state.num_processes,
            str(state.device),
        )
        self.say = say if self.leads else lambda _line: None
        self.progress = progress if self.leads else no_progress
        self.folder = study.folder / "training" / config.name
        self.train = run_records.prompts_of(study, "train")
        self.reward_judge = config.judge.name if config.reward.source == "judge" else None
        self.scorer = cache(lambda: scorer or load_judge(self.placed(config.judge), study.protocol))
        self._generator: Generator | None = None

    def placed(self, settings: Any, **changes: Any) -> Any:
        """With several processes, each keeps its models on its own device."""
        own = {"device": self._device} if self._size > 1 else {}
        return settings.model_copy(update=own | changes)

    def share(self, items: Sequence[Any]) -> Sequence[Any]:
        return items[self._rank :: self._size]

    def meet(self) -> None:
        PartialState().wait_for_everyone()

    def generator(self, lora: str | None = None) -> Generator:
        if self._generator is None or self._generator.settings.lora != lora:
            self.unload()
            self._generator = load_generator(self.placed(self.config.generator, lora=lora))
        return self._generator

    def unload(self) -> None:
        self._generator = None
        gc.collect()

    def _step(
        self, run: Callable[..., Outcome], system: str, verb: str, noun: str, quiet: bool = False
    ) -> None:
        self.meet()
        if (outcome := run(dry_run=True)).wanted:
            outcome = run()
        if outcome.failed or outcome.notes or (outcome.made and not quiet):
            own = f" (of {self._size} processes, the first's share)" * (self._size > 1)
            self.say(f"{system}{own}: " + "\n  ".join(outcome.lines(verb, noun)))
        if len(outcome.failed) > 1 and not (outcome.made or outcome.present):
            raise AnnotateError(
                f"Every attempt for {system} failed: {next(iter(outcome.failed.values()))}"
            )
        self.meet()

    def reason(self, system: str, prompts: Sequence[Prompt], **changes: Any) -> None:
        settings = self.placed(self.config.reasoner, **changes)
        run = partial(reason, self.study, system, settings, self.share(prompts), self.progress)
        self._step(run, system, "Reasoned on", "prompt")

    def generate(
        self, system: str, prompts: Sequence[Prompt], sample: str | None = None, **changes: Any
    ) -> None:
        """With a sample's name, these are one round's candidates."""
        settings = self.placed(self.config.generator, **changes)
        run = partial(
            generate,
            *(self.study, system, settings, self.share(prompts), self.progress),
            loader=lambda asked: self.generator(asked.lora),
            samples=() if sample is None else [sample],
        )
        self._step(run, system, "Generated", "image", quiet=sample is not None)

    def judge(self, systems: Sequence[str], prompts: Sequence[Prompt], quiet: bool = False) -> None:
        name = self.config.judge.name
        # A pool of retrievals would change between rounds, and the reward with it.
        settings = self.placed(
            self.config.judge, references=self.config.judge.references or "benchmark"
        )
        self.meet()
        with self.study.db.read() as session:
            begun = [system for system in systems if run_records.find_system(session, system)]
        if not begun:
            raise AnnotateError(f"{systems[0]} has no images to judge.")
        run = partial(
            judge,
            *(self.study, name, settings, self.share(prompts), begun, self.progress),
            loader=lambda *_: self.scorer(),
        )
        self._step(run, name, "Judged", "image", quiet)

    def replace_flag(self) -> str:
        """What a `plan` command must end in, if the study has a scoring plan already."""
        with self.study.db.read() as session:
            return " --replace" * bool(current_plan(session, "score"))

    def needs_ratings(self, systems: Sequence[str]) -> NeedsRatings:
        return NeedsRatings(
            "People are the reward, and these images await them. Have them rated, then run "
            "cotrain again:\n"
            f"  annotate-app plan STUDY --split train --systems {','.join(systems)}{self.replace_flag()}"
        )
