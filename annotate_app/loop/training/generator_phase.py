"""Phase 1: in each round, draw candidates, pair the best with the worst, and update the LoRA."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

import pandas as pd

from annotate_app.api.export.preferences import image_scores, preferences
from annotate_app.db.models import Prompt
from annotate_app.errors import AnnotateError, count
from annotate_app.loop.generator.inputs import GeneratorInput, briefs
from annotate_app.loop.jobs import Failure
from annotate_app.loop.pictures import Picture
from annotate_app.loop.training.dpo import Learner, Pair
from annotate_app.loop.training.worker import Worker
from annotate_app.stats.looks import lottery


def _prompts_of(crew: Worker, round_: int) -> list[Prompt]:
    """The next stretch of one seeded order, which starts again at its end."""
    order = sorted(crew.train, key=lambda prompt: lottery(crew.config.seed, prompt.key))
    size = min(crew.config.teach.prompts, len(order))
    return [order[index % len(order)] for index in range((round_ - 1) * size, round_ * size)]


def _draw_candidates(crew: Worker, round_: int, searches: str | None) -> list[str]:
    config = crew.config
    names = [f"{config.name}_candidate{k}" for k in range(1, config.teach.candidates + 1)]
    for k, name in enumerate(names, 1):
        seed = config.generator.seed + k
        crew.generate(
            name, _prompts_of(crew, round_), f"round{round_}", seed=seed, searches_from=searches
        )
    return names


def _pairs(crew: Worker, round_: int, searches: str | None) -> tuple[pd.DataFrame, str]:
    """With a few words on them. People's pairs are all that the train split has, in every round."""
    study, judge, component = crew.study, crew.reward_judge, crew.config.reward.component
    if judge is None:
        pairs = preferences(study, None, component).query("split == 'train'")
        crew.meet()
        if pairs.empty:
            raise crew.needs_ratings(_draw_candidates(crew, 1, searches))
        return pairs, f"{count(len(pairs), 'pair')} from people"
    names, sample = _draw_candidates(crew, round_, searches), f"round{round_}"
    crew.judge(names, _prompts_of(crew, round_), quiet=True)
    scores = image_scores(study, judge, component)
    mean = scores.loc[scores["system"].isin(names) & (scores["sample"] == sample), "score"].mean()
    pairs = preferences(study, judge, component, [(name, sample) for name in names])
    return pairs, f"mean reward {mean:.1f}, {count(len(pairs), 'pair')}"


def _encoder(
    crew: Worker, learner: Learner, pairs: pd.DataFrame, given: Sequence[GeneratorInput]
) -> Callable[[int], Pair]:
    @cache
    def encode(index: int) -> Pair:
        row, brief = pairs.iloc[index], given[index]
        both = [
            Picture(crew.study.folder / row[f"{side}_path"], row[f"{side}_sha256"])
            for side in ("chosen", "rejected")
        ]
        try:
            shown = [one.load() for one in brief.pictures]
            return learner.encode(brief.text, shown, both[0].load(), both[1].load())
        except Failure as failure:
            raise AnnotateError(
                f"Prompt {row['prompt_id']}: {failure}. Restore it, and run again."
            ) from None

    return encode


def teach(crew: Worker, searches: str | None) -> Path:
    """Returns the last round's LoRA. `searches` is the system whose rewrites it learns from."""
    settings = crew.config.teach
    rounds = [crew.folder / f"round{number}" for number in range(1, settings.rounds + 1)]
    crew.meet()
    done = max((number for number, path in enumerate(rounds, 1) if path.exists()), default=0)
    if done == len(rounds):
        return rounds[-1]
    learner = Learner(crew.generator(), settings, crew.config.seed)
    if done:
        learner.restore(rounds[done - 1])
    known = briefs(crew.study, searches or "", crew.train)
    by_key = {
        prompt.key: known.get(prompt.id, GeneratorInput(prompt.text)) for prompt in crew.train
    }
    for round_ in range(done + 1, len(rounds) + 1):
        pairs, words = _pairs(crew, round_, searches)
        encode = _encoder(crew, learner, pairs, [by_key[key] for key in pairs["prompt_id"]])
        losses = [
            learner.update(
                [(encode(index), seed) for index, seed in learner.share(len(pairs), round_, number)]
            )
            for number in crew.progress(range(settings.updates if len(pairs) else 0), "Teaching")
        ]
        result = f"loss {fmean(losses):.3f}" if losses else "so nothing was learned"
        crew.say(f"Round {round_} of {len(rounds)}: {words}, {result}.")
        if crew.leads:
            learner.save(rounds[round_ - 1])
        crew.meet()
    del learner, encode
    crew.unload()  # phase 1 is drawn from the saved LoRA, as anyone else would load it
    return rounds[-1]
