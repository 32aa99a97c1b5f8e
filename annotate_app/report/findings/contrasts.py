"""The audit of each contrast, and its verdict or the reason that there is none."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from annotate_app.contrasts import Pair
from annotate_app.errors import count, listing
from annotate_app.evidence import Look
from annotate_app.report import models
from annotate_app.report.findings.breakdown import Groups, breakdown
from annotate_app.report.findings.common import Warnings, estimate
from annotate_app.report.findings.gains import Gains, differences
from annotate_app.report.findings.judges import trained_against
from annotate_app.report.findings.paired_scores import Paired, Panel, Sample, Samples
from annotate_app.report.findings.scores import Scores
from annotate_app.stats import verdict
from annotate_app.stats.estimate import Floats, Mean, noise_of_means, plain_mean
from annotate_app.stats.favouritism import Equating, equate, favouritism
from annotate_app.stats.looks import MIN_PROMPTS
from annotate_app.stats.ppi import assisted_mean, helper_correlation
from annotate_app.stats.rater_effects import rater_term

SEPARATE = (
    "The two systems were rated by largely separate groups of raters, so a lenient group would "
    "look like a gain."
)
_UNEQUAL = 0.1  # share of prompts that only one of the two systems has


def why_provisional(look: Look, rated: int) -> str | None:
    """Return why people's figures cannot yet carry a claim, or None if they can."""
    if not rated:
        return "No prompt has been rated by people for both systems yet."
    if not look.number:
        return f"Provisional: the plan's first look comes at {count(look.prompts or 0, 'prompt')}."
    if rated < MIN_PROMPTS:
        return f"Provisional: {count(rated, 'prompt')} rated, and a verdict needs {MIN_PROMPTS}."
    return None


def _gain_on_these_images(gains: Gains, paired: Paired, x: Floats | None) -> Mean | None:
    """Return people's gain with an error that covers these exact images, if noise is measurable.

    `x` is the judge's difference on every prompt, with NaN where it has none.
    """
    if gains.x is None or x is None:
        return None
    noise = paired.noise[~np.isnan(x)]
    if np.isnan(noise[~np.isnan(gains.y)]).any():
        return None
    return assisted_mean(gains.x, gains.y, noise)


def _for_other_raters(
    gains: Gains, paired: Paired, favour: Mean | None, alpha: float
) -> models.OtherRaters | None:
    """Widen the intervals so that they also cover other raters, if the panel is large enough."""
    difference = paired.later - paired.earlier
    known = ~np.isnan(difference)
    term = rater_term(paired.prompt[known], paired.rater[known], difference[known])
    if term is None:
        return None

    def widened(mean: Mean | None) -> models.Estimate | None:
        return None if mean is None else estimate(term.widen(mean), alpha)

    return models.OtherRaters(
        human_gain=widened(gains.human),
        inflation=widened(gains.inflation),
        favouritism=widened(favour),
    )


class _Measured(NamedTuple):
    """A contrast that has no verdict yet, with the uncorrected p-value of each claim."""

    contrast: models.Contrast
    p_values: dict[str, float]


@dataclass
class _Audit:
    """The audit of one judge over all contrasts, or of people alone where `judge` is None."""

    scores: Scores
    samples: Samples
    groups: Groups | None  # None where no breakdown is wanted
    warnings: Warnings
    judge: str | None

    def __post_init__(self) -> None:
        self.unshared = self.scores.unshared_components(self.judge) if self.judge else []
        self.scaled = self.judge in self.scores.scaled_judges and not self.unshared
        compared = set(chain.from_iterable(self.scores.evidence.contrasts))
        self.columns = [i for i, name in enumerate(self.scores.systems) if name in compared]
        self._equatings: dict[Sample, Equating | str] = {}

    def _favouritism(self, sample: Sample, pair: Pair, y: Floats) -> Mean | None:
        """Estimate the judge's favouritism, or warn and return None where that is impossible."""
        if self.judge is None or self.unshared or np.isnan(y).all():
            return None
        if sample not in self._equatings:
            judged = sample.overall.judge(self.judge)[:, self.columns]
            human = sample.overall.human(self.columns)
            is_judged = ~np.isnan(judged)
            noise = noise_of_means(
                np.where(is_judged, human.ratings, 0), np.where(is_judged, human.squares, 0)
            )
            self._equatings[sample] = equate(judged, human.mean, noise)
        equating = self._equatings[sample]
        if isinstance(equating, str):
            message = f"Favouritism is withheld and inflation could not be tested: {equating}."
            self.warnings.add(message, f"judge {self.judge}")
            return None
        earlier = self.columns.index(self.scores.systems.index(pair.earlier))
        later = self.columns.index(self.scores.systems.index(pair.later))
        return favouritism(equating, earlier, later, y)

    def _why_no_verdict(self, look: Look, gains: Gains, separate: bool) -> str | None:
        """Return why a contrast gets no verdict, or None if it gets one."""
        if separate:
            return SEPARATE
        if self.judge and not gains.prompts:
            return "The judge scored no prompt for both systems."
        if waiting := why_provisional(look, gains.rated):
            return waiting
        if self.judge is None:
            return "There is no judge to audit, so this is people's gain alone."
        if self.unshared:
            return (
                f"Only one of judge and raters scored {listing(self.unshared)}, so their overall "
                "scores measure different things. The breakdown compares the shared components."
            )
        if not self.scaled:
            return "The judge has no fixed scale, so its gain cannot be set against people's."
        return None

    def _count_lost(self, sample: Sample, pair: Pair, columns: tuple[int, int]) -> int:
        """Count the prompts scored for only one of the two systems, and warn if there are many."""
        panel = sample.overall
        if self.judge:
            has_score = ~np.isnan(panel.judge(self.judge)[:, columns])
        else:
            has_score = ~np.isnan(panel.human(list(columns)).mean)
        lost = int((has_score.sum(axis=1) == 1).sum())
        if lost > _UNEQUAL * has_score.any(axis=1).sum():
            self.warnings.add(
                "Coverage is unequal: over a tenth of the prompts have a score for only one of "
                "the two systems. The gain holds for the shared prompts, which may be the easier.",
                pair,
            )
        return lost

    def _check_sample(self, pair: Pair, gains: Gains, paired: Paired) -> None:
        """Warn if the choice of raters or of rated prompts may bias people's gain."""
        if paired.imbalance.uneven:
            self.warnings.add(
                "Some raters scored one system far more often than the other, so their leniency "
                "may be part of the gain.",
                pair,
            )
        rated = ~np.isnan(gains.y)
        if gains.x is None or min(rated.sum(), (~rated).sum()) < MIN_PROMPTS:
            return
        on_rated = plain_mean(gains.x[rated])
        on_unrated = plain_mean(gains.x[~rated])
        if on_rated and on_unrated and (on_rated - on_unrated).p_two_sided() < 0.001:
            self.warnings.add(
                "The judge's gain differs between rated and unrated prompts by more than chance "
                "allows. If prompts were picked by their scores, people's gain is biased.",
                pair,
            )

    def _sensitivity(
        self, sample: Sample, columns: tuple[int, int], alpha: float
    ) -> models.Gains | None:
        """Compute the gains on rated prompts, without the rows on which a rater could not tell.

        Those rows are dropped from the judge's side too. Return None if there are none.
        """
        measure = self.scores.without_unsure_rows
        if measure is None:
            return None
        x, paired = differences(Panel(sample, measure), self.judge, *columns)
        return Gains.of(x, paired.y, self.scaled, ~np.isnan(paired.y)).to_model(alpha)

    def measure(self, pair: Pair, look: Look) -> _Measured:
        """Compute everything about a contrast but its verdict, which depends on the others."""
        sample = self.samples.at(look)
        alpha = look.alpha
        columns = self.scores.systems.index(pair.earlier), self.scores.systems.index(pair.later)
        x, paired = differences(sample.overall, self.judge, *columns)
        separate = paired.imbalance.separate
        if separate:  # people's side is withheld
            paired = paired.on(np.zeros(paired.prompts, dtype=bool))
        gains = Gains.of(x, paired.y, self.scaled)
        favour = self._favouritism(sample, pair, paired.y)
        reason = self._why_no_verdict(look, gains, separate)
        self._check_sample(pair, gains, paired)
        direction = None
        if gains.judge:
            direction = cast(models.Direction, verdict.direction(gains.judge))
        parts = None
        if self.groups is not None:
            parts = breakdown(sample, self.judge, columns, self.groups, alpha, not separate)
        contrast = models.Contrast(
            earlier=pair.earlier,
            later=pair.later,
            judge=self.judge,
            trained_against=(
                self.judge is not None and trained_against(self.scores, self.judge, pair.later)
            ),
            confidence=1 - alpha,
            prompts=gains.prompts,
            rated=gains.rated,
            judge_gain=estimate(gains.judge, alpha),
            human_gain=estimate(gains.human, alpha),
            inflation=estimate(gains.inflation, alpha),
            lost=self._count_lost(sample, pair, columns),
            favouritism=estimate(favour, alpha),
            direction=direction,
            verdict=None,
            reason=reason,
            provisional=gains.rated > 0 and why_provisional(look, gains.rated) is not None,
            look=models.LookStage(
                number=look.number, of=look.planned, prompts=look.prompts, closed=look.closed
            ),
            exploratory=look.exploratory or None,
            r=None if gains.x is None else helper_correlation(gains.x, gains.y),
            human_gain_unassisted=estimate(plain_mean(gains.y), alpha),
            human_gain_these_images=estimate(_gain_on_these_images(gains, paired, x), alpha),
            other_raters=_for_other_raters(gains, paired, favour, alpha),
            sensitivity=None if separate else self._sensitivity(sample, columns, alpha),
            breakdown=parts,
        )
        if reason or not (gains.judge and gains.human and gains.inflation):
            return _Measured(contrast, verdict.NO_CLAIM)
        margin = self.scores.evidence.margin
        p_values = verdict.claim_p_values(gains.judge, gains.human, gains.inflation, favour, margin)
        return _Measured(contrast, p_values)

    def decide(self) -> list[models.Contrast]:
        """Measure every contrast, and give verdicts that are corrected across all of them."""
        looks = self.scores.evidence.contrasts
        measured = [self.measure(pair, look) for pair, look in looks.items()]
        entries = [result.contrast for result in measured]
        outcomes = verdict.verdicts(
            [result.p_values for result in measured], [look.alpha for look in looks.values()]
        )
        for pair, contrast, outcome in zip(looks, entries, outcomes, strict=True):
            if contrast.reason is None:
                contrast.verdict = cast(models.Verdict, outcome.name)
                contrast.p_adjusted = cast(dict[models.Claim, float], outcome.adjusted)
                if contrast.exploratory:
                    self.warnings.add(f"Verdicts are exploratory: {contrast.exploratory}.", pair)
            elif not self.scores.people.empty:
                self.warnings.add(f"No verdict. {contrast.reason}", pair)
        return entries


def contrasts(
    scores: Scores, samples: Samples, groups: Groups | None, warnings: Warnings
) -> list[models.Contrast]:
    """Audit every contrast by every judge. The entries of one contrast stand together.

    With `groups` as None, the entries have no breakdown.
    """
    by_judge = [
        _Audit(scores, samples, groups, warnings, judge).decide()
        for judge in scores.judges or [None]
    ]
    entries: list[models.Contrast] = []
    for same_contrast in zip(*by_judge, strict=True):
        entries.extend(same_contrast)
    return entries
