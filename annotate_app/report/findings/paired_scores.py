"""The ratings that one look may use, paired prompt by prompt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from annotate_app.evidence import Look
from annotate_app.report.findings.scores import Scores, floats, group_ids, ints
from annotate_app.stats.estimate import Floats, Ints, group_moments, noise_of_means
from annotate_app.stats.looks import lottery
from annotate_app.stats.rater_effects import Imbalance, imbalance


@dataclass(frozen=True)
class Paired:
    """People's scores of two systems: one entry per rater and prompt, NaN where they gave none."""

    prompts: int
    prompt: Ints
    rater: Ints
    earlier: Floats
    later: Floats

    @cached_property
    def y(self) -> Floats:
        """Each prompt's difference of the two images' mean scores."""
        before, after = (
            group_moments(self.prompt, side, self.prompts)[1] for side in (self.earlier, self.later)
        )
        return after - before

    @property
    def noise(self) -> Floats:
        count, _, squares = group_moments(self.prompt, self.later - self.earlier, self.prompts)
        return noise_of_means(count, squares)

    def on(self, prompts: NDArray[np.bool_]) -> "Paired":
        keep = prompts[self.prompt]
        parts = self.prompt[keep], self.rater[keep], self.earlier[keep], self.later[keep]
        return Paired(self.prompts, *parts)

    @property
    def imbalance(self) -> Imbalance:
        rated = self.on(~np.isnan(self.y))
        return imbalance(rated.prompt, rated.rater, rated.earlier, rated.later)


class Panel:
    """One measure, by people and by each judge, on the ratings of one look."""

    def __init__(self, sample: "Sample", measure: Floats) -> None:
        self._sample, self._measure = sample, measure
        systems = len(sample.scores.systems)
        cell = sample.line * systems + ints(sample.people, "column")
        values = measure[ints(sample.people, "rating")]
        lines = len(sample.lines)
        self._wide = group_moments(cell, values, lines * systems)[1].reshape(lines, systems)
        self._judges: dict[str, Floats] = {}

    def judge(self, name: str) -> Floats:
        """Prompt x system."""
        if name not in self._judges:
            scores = self._sample.scores
            per_image = scores.per_image(self._sample.judged(name), self._measure)
            self._judges[name] = scores.matrix(per_image)
        return self._judges[name]

    def _latest(self, keep: NDArray[np.bool_], columns: list[int]) -> tuple[Ints, Ints, Floats]:
        """One line per rater and prompt, where a rater met a prompt in more than one block."""
        lines, values = self._sample.lines[keep], self._wide[keep][:, columns]
        prompt, rater = ints(lines, "prompt"), ints(lines, "who")
        if self._sample.has_repeats:
            merged = pd.DataFrame(values).groupby([prompt, rater]).last()
            prompt, rater = (merged.index.get_level_values(level).to_numpy() for level in (0, 1))
            values = merged.to_numpy(dtype=float)
        return prompt, rater, values

    def paired(self, earlier: int, later: int) -> Paired:
        """Where some block shows both images, blocks that hold only one of them stay out."""
        lines, prompts = self._sample.lines, len(self._sample.scores.prompts)
        has = ~np.isnan(self._wide[:, [earlier, later]])
        in_block = lines["in_block"].to_numpy(dtype=bool)
        together = np.bincount(ints(lines, "prompt"), has.all(axis=1) & in_block, prompts) > 0
        one_sided = in_block & together[ints(lines, "prompt")] & ~has.all(axis=1)
        prompt, rater, values = self._latest(has.any(axis=1) & ~one_sided, [earlier, later])
        return Paired(prompts, prompt, rater, values[:, 0], values[:, 1])

    def human(self, columns: list[int]) -> tuple[Floats, Floats, Floats]:
        """Prompt x system: the number of ratings, their mean and their squared deviations."""
        prompt, _, values = self._latest(np.ones(len(self._wide), dtype=bool), columns)
        shape = len(self._sample.scores.prompts), len(columns)
        cell = (prompt[:, None] * shape[1] + np.arange(shape[1])).ravel()
        count, mean, squares = group_moments(cell, values.ravel(), shape[0] * shape[1])
        return count.reshape(shape), mean.reshape(shape), squares.reshape(shape)


class Sample:
    """Which ratings a look uses, and which of a judge's scores stand beside them."""

    def __init__(self, scores: Scores, look: Look) -> None:
        self.scores, self._outside = scores, look.outside
        people = scores.ratings[scores.ratings["human"] & ~scores.ratings["partial"]]
        if look.blocks is not None:
            planned = people["block"].isin(look.blocks) & ~people["imported"]
            people = people[planned | (people["imported"] & (look.number == 0))]
        self.people = people[people["overall"].notna()]
        self.line = group_ids(self.people, "prompt", "who", "block")
        lines = self.people.drop_duplicates(["prompt", "who", "block"])
        self.lines = lines[["prompt", "who"]].assign(in_block=lines["block"] != "")
        self.has_repeats = bool(lines.duplicated(["prompt", "who"]).any())
        self._draws = look.blocks is not None or not self.people.empty
        self._judged: dict[str, pd.DataFrame] = {}
        self._panels: dict[str, Panel] = {}

    def _same_samples(self, judged: pd.DataFrame) -> pd.DataFrame:
        """The samples that people rated, and one drawn by the seed on the other prompts."""
        cell = ["prompt", "column"]
        named = (self.people["sample"] != "") | self.people["image"].isin(judged["image"])
        rated, unnamed = self.people[named], self.people[~named]
        cells = pd.MultiIndex.from_frame(judged[cell])
        in_rated, in_unnamed = (
            cells.isin(pd.MultiIndex.from_frame(f[cell])) for f in (rated, unnamed)
        )
        others = judged[~in_rated & ~in_unnamed]
        keys = zip(others["prompt_id"], others["system"], others["sample"], strict=True)
        tickets = [lottery(self.scores.evidence.seed, *key).hex() for key in keys]
        drawn = others.assign(ticket=tickets).sort_values("ticket").drop_duplicates(cell)
        # Ratings that name no sample stand beside the mean of all of them.
        return pd.concat([judged[judged["image"].isin(rated["image"]) | in_unnamed], drawn])

    def judged(self, name: str) -> pd.DataFrame:
        if name not in self._judged:
            judged = self.scores.by_judge(name)
            judged = judged[~judged["prompt_id"].isin(self._outside)]
            several = self._draws and (judged["sample"] != "").any()
            self._judged[name] = self._same_samples(judged) if several else judged
        return self._judged[name]

    @cached_property
    def overall(self) -> Panel:
        return Panel(self, floats(self.scores.ratings, "overall"))

    def component(self, name: str) -> Panel:
        if name not in self._panels:
            self._panels[name] = Panel(self, self.scores.components[name])
        return self._panels[name]


class Samples:
    """One `Sample` for all the contrasts that use the same ratings."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores
        self._made: dict[object, Sample] = {}

    def at(self, look: Look) -> Sample:
        if (key := (look.blocks, look.number, look.outside)) not in self._made:
            self._made[key] = Sample(self._scores, look)
        return self._made[key]
