"""One contrast's gains: by the judge, by people, and the difference."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from annotate_app.report import models
from annotate_app.report.findings.common import estimate
from annotate_app.report.findings.paired_scores import Panel, RatedSample
from annotate_app.stats import ppi, rare_differences
from annotate_app.stats.estimate import Bools, Floats, Mean, plain_mean
from annotate_app.stats.sample_checks import had_its_chance, is_rarer_in_sample


@dataclass(frozen=True)
class Gains:
    """Each prompt's difference between two systems, and the gains that follow.

    The gains hold for the prompts in these arrays, so narrow them to the frame with `on` first.
    """

    x: Floats | None  # by the judge, with NaN where it lacks a score; None with no judge
    y: Floats  # by people; NaN on unrated prompts
    scaled: bool  # whether the two are in the same units
    step: float  # the least that one answer can move a score
    # -1 where the judge missed only the earlier image, 1 only the later, and otherwise 0.
    missed: Floats | None = None

    def on(self, prompts: Bools) -> "Gains":
        """Keep only the prompts that are marked true."""
        return replace(
            self,
            x=None if self.x is None else self.x[prompts],
            y=self.y[prompts],
            missed=None if self.missed is None else self.missed[prompts],
        )

    @property
    def prompts(self) -> int:
        """Return the number of prompts that the gains hold for. With no judge, the rated ones."""
        return self.rated if self.x is None else len(self.y)

    @cached_property
    def rated(self) -> int:
        """Return how many of the prompts people rated."""
        return int((~np.isnan(self.y)).sum())

    @cached_property
    def padding(self) -> float:
        """Return what widens people's intervals, if their scores rarely differ."""
        return rare_differences.padding(self.x if self.scaled else None, self.y, self.step)

    @cached_property
    def predictors(self) -> list[Floats]:
        """Return what is known on every prompt and helps to estimate people's gain.

        That is the judge's difference, and which side it missed. A prompt that it missed on both
        sides gets its mean difference, and so says nothing either way.
        """
        if self.x is None or self.judge is None:
            return []
        filled = np.where(np.isnan(self.x), self.judge.value, self.x)
        if self.missed is None:
            return [filled]
        return [np.where(self.missed == 0, filled, 0), self.missed]

    @cached_property
    def known(self) -> int:
        """Count the prompts that people rated, or on which the judge scored either image."""
        has_score = ~np.isnan(self.y)
        if self.x is not None:
            has_score |= ~np.isnan(self.x)
        if self.missed is not None:
            has_score |= self.missed != 0
        return int(has_score.sum())

    @cached_property
    def judge(self) -> Mean | None:
        """Return the judge's gain, over the prompts that it scored for both systems."""
        return None if self.x is None else plain_mean(self.x)

    @cached_property
    def unassisted(self) -> Mean | None:
        """Return people's gain on the rated prompts, with no help from the judge."""
        return plain_mean(self.y, self.padding)

    @cached_property
    def human(self) -> Mean | None:
        """Return people's gain, made more precise by the judge's scores if there are any."""
        if not self.predictors:
            return self.unassisted
        return ppi.assisted_mean(self.predictors, self.y, padding=self.padding, known=self.known)

    @cached_property
    def inflation(self) -> Mean | None:
        """Return the judge's gain minus people's, or None where they cannot be compared."""
        if self.x is None or not self.scaled:
            return None
        return ppi.inflation(self.x, self.predictors, self.y, self.padding, self.known)

    def to_model(self, alpha: float) -> models.Gains:
        """Return the three gains as the report's model, with intervals at `alpha`."""
        return models.Gains(
            prompts=self.prompts,
            rated=self.rated,
            judge_gain=estimate(self.judge, alpha),
            human_gain=estimate(self.human, alpha),
            inflation=estimate(self.inflation, alpha),
        )


def differences(panel: Panel, judge: str | None, columns: tuple[int, int], scaled: bool) -> Gains:
    """Return the later system's scores minus the earlier's, on every prompt of the study."""
    y = panel.paired(*columns).y
    if judge is None:
        return Gains(None, y, scaled, panel.step)
    earlier, later = panel.judge(judge)[:, columns].T
    missed = np.zeros(len(y))
    missed[np.isnan(earlier) & ~np.isnan(later)] = -1
    missed[np.isnan(later) & ~np.isnan(earlier)] = 1
    return Gains(later - earlier, y, scaled, panel.step, missed)


def favours_the_sample(gains: Gains, frame: Bools, sampled: Bools) -> bool:
    """Say whether the judge scored the sampled prompts clearly more often than the frame's others.

    Someone then chose which others it scored, so they cannot stand for the rest.
    """
    if gains.x is None:
        return False
    unjudged = np.isnan(gains.x)
    return is_rarer_in_sample(frame & unjudged, frame & ~unjudged, sampled)


def frame_of(sample: RatedSample, columns: tuple[int, ...], gains: Gains, sampled: Bools) -> Bools:
    """Return the frame: the prompts of which the `sampled` ones are a random sample.

    A plan records it, but if the judge scored mostly the plan's sample, that alone is used. For
    ratings made elsewhere, it is taken to be the prompts that were sampled or that the judge scored.
    A prompt that the judge scored on one side only may have no second image, so those count only if
    the sample holds its share of them.
    """
    if sample.drawable is not None:
        planned: Bools = sample.drawable[:, columns].all(axis=1) | sampled
        return sampled if favours_the_sample(gains, planned, sampled) else planned
    if gains.x is None:
        return sampled
    judged = ~np.isnan(gains.x)
    frame = judged | sampled
    if gains.missed is not None:
        for one_sided in (gains.missed < 0, gains.missed > 0):
            if had_its_chance(one_sided, judged, sampled):
                frame |= one_sided
    return frame
