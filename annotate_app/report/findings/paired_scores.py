"""The ratings that one look may use, paired prompt by prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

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

    prompts: int  # the number of prompts in the study
    prompt: Ints
    rater: Ints
    earlier: Floats
    later: Floats

    @cached_property
    def y(self) -> Floats:
        """Return, for each prompt, the later image's mean score minus the earlier image's."""
        _, earlier_mean, _ = group_moments(self.prompt, self.earlier, self.prompts)
        _, later_mean, _ = group_moments(self.prompt, self.later, self.prompts)
        return later_mean - earlier_mean

    @property
    def noise(self) -> Floats:
        """Return the variance that raters' disagreement gives to each prompt's difference."""
        count, _, squares = group_moments(self.prompt, self.later - self.earlier, self.prompts)
        return noise_of_means(count, squares)

    def on(self, prompts: NDArray[np.bool_]) -> "Paired":
        """Keep only the entries of the prompts that are marked true."""
        keep = prompts[self.prompt]
        return Paired(
            self.prompts, self.prompt[keep], self.rater[keep], self.earlier[keep], self.later[keep]
        )

    @property
    def imbalance(self) -> Imbalance:
        """Measure how much the raters of one system differ from the raters of the other."""
        rated = self.on(~np.isnan(self.y))
        return imbalance(rated.prompt, rated.rater, rated.earlier, rated.later)


class HumanScores(NamedTuple):
    """People's scores, as three matrices with a row per prompt and a column per system."""

    ratings: Floats  # how many there are
    mean: Floats
    squares: Floats  # the sum of their squared deviations from the mean


class Panel:
    """The overall score or one component, by people and by each judge, in one look."""

    def __init__(self, sample: "Sample", measure: Floats) -> None:
        self._sample = sample
        self._measure = measure
        systems = len(sample.scores.systems)
        cell = sample.line * systems + ints(sample.people, "column")
        values = measure[ints(sample.people, "rating")]
        lines = len(sample.lines)
        _, means, _ = group_moments(cell, values, lines * systems)
        self._wide = means.reshape(lines, systems)  # a row for each of the sample's lines
        self._judges: dict[str, Floats] = {}

    def judge(self, name: str) -> Floats:
        """Return a judge's scores, with a row per prompt and a column per system."""
        if name not in self._judges:
            scores = self._sample.scores
            per_image = scores.per_image(self._sample.judged(name), self._measure)
            self._judges[name] = scores.matrix(per_image)
        return self._judges[name]

    def _latest(self, keep: NDArray[np.bool_], columns: list[int]) -> tuple[Ints, Ints, Floats]:
        """Return the prompt, the rater and the scores of each line in `keep`.

        Where a rater met a prompt in several blocks, those lines become one, with the latest
        score for each system.
        """
        lines = self._sample.lines[keep]
        values = self._wide[keep][:, columns]
        prompt = ints(lines, "prompt")
        rater = ints(lines, "who")
        if self._sample.has_repeats:
            merged = pd.DataFrame(values).groupby([prompt, rater]).last()
            prompt = merged.index.get_level_values(0).to_numpy()
            rater = merged.index.get_level_values(1).to_numpy()
            values = merged.to_numpy(dtype=float)
        return prompt, rater, values

    def paired(self, earlier: int, later: int) -> Paired:
        """Pair people's scores of two systems, rater by rater.

        Where some block shows both images of a prompt, blocks that hold only one stay out.
        """
        lines = self._sample.lines
        prompts = len(self._sample.scores.prompts)
        has_score = ~np.isnan(self._wide[:, [earlier, later]])
        has_both = has_score.all(axis=1)
        in_block = lines["in_block"].to_numpy(dtype=bool)
        shown_together = np.bincount(ints(lines, "prompt"), has_both & in_block, prompts) > 0
        one_sided = in_block & shown_together[ints(lines, "prompt")] & ~has_both
        prompt, rater, values = self._latest(has_score.any(axis=1) & ~one_sided, [earlier, later])
        return Paired(prompts, prompt, rater, values[:, 0], values[:, 1])

    def human(self, columns: list[int]) -> HumanScores:
        """Sum up people's scores of the systems in `columns`, prompt by prompt."""
        prompt, _, values = self._latest(np.ones(len(self._wide), dtype=bool), columns)
        shape = len(self._sample.scores.prompts), len(columns)
        cell = (prompt[:, None] * shape[1] + np.arange(shape[1])).ravel()
        count, mean, squares = group_moments(cell, values.ravel(), shape[0] * shape[1])
        return HumanScores(count.reshape(shape), mean.reshape(shape), squares.reshape(shape))


class Sample:
    """The ratings that a look uses, and the judges' scores that they are compared with.

    A line is one rater's work on one prompt in one block. `lines` lists them, and `line` gives
    the line of each rating in `people`.
    """

    def __init__(self, scores: Scores, look: Look) -> None:
        self.scores = scores
        self._outside = look.outside
        people = scores.ratings[scores.ratings["human"] & ~scores.ratings["partial"]]
        if look.blocks is not None:
            planned = people["block"].isin(look.blocks) & ~people["imported"]
            people = people[planned | (people["imported"] & (look.number == 0))]
        self.people = people[people["overall"].notna()]
        self.line = group_ids(self.people, "prompt", "who", "block")
        lines = self.people.drop_duplicates(["prompt", "who", "block"])
        self.lines = lines[["prompt", "who"]].assign(in_block=lines["block"] != "")
        self.has_repeats = bool(lines.duplicated(["prompt", "who"]).any())
        self._matches_samples = look.blocks is not None or not self.people.empty
        self._judged: dict[str, pd.DataFrame] = {}
        self._panels: dict[str, Panel] = {}

    def _same_samples(self, judged: pd.DataFrame) -> pd.DataFrame:
        """Keep the judge's scores of the samples that people rated.

        On the other prompts, keep one sample that the seed draws.
        """
        cell = ["prompt", "column"]
        names_sample = (self.people["sample"] != "") | self.people["image"].isin(judged["image"])
        rated = self.people[names_sample]
        unnamed = self.people[~names_sample]
        cells = pd.MultiIndex.from_frame(judged[cell])
        in_rated = cells.isin(pd.MultiIndex.from_frame(rated[cell]))
        in_unnamed = cells.isin(pd.MultiIndex.from_frame(unnamed[cell]))
        others = judged[~in_rated & ~in_unnamed]
        keys = zip(others["prompt_id"], others["system"], others["sample"], strict=True)
        tickets = [lottery(self.scores.evidence.seed, *key).hex() for key in keys]
        drawn = others.assign(ticket=tickets).sort_values("ticket").drop_duplicates(cell)
        # Ratings that name no sample stand beside the mean of all of them.
        return pd.concat([judged[judged["image"].isin(rated["image"]) | in_unnamed], drawn])

    def judged(self, name: str) -> pd.DataFrame:
        """Return the ratings of a judge that this look uses."""
        if name not in self._judged:
            judged = self.scores.by_judge(name)
            judged = judged[~judged["prompt_id"].isin(self._outside)]
            if self._matches_samples and (judged["sample"] != "").any():
                judged = self._same_samples(judged)
            self._judged[name] = judged
        return self._judged[name]

    @cached_property
    def overall(self) -> Panel:
        """Return the panel of the overall score."""
        return Panel(self, floats(self.scores.ratings, "overall"))

    def component(self, name: str) -> Panel:
        """Return the panel of one component."""
        if name not in self._panels:
            self._panels[name] = Panel(self, self.scores.components[name])
        return self._panels[name]


class Samples:
    """A cache that shares one `Sample` among all the contrasts that use the same ratings."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores
        self._made: dict[object, Sample] = {}

    def at(self, look: Look) -> Sample:
        """Return the sample of a look."""
        key = (look.blocks, look.number, look.outside)
        if key not in self._made:
            self._made[key] = Sample(self._scores, look)
        return self._made[key]
