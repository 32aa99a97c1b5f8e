"""The audit of each contrast, and its verdict or the reason that there is none."""

from dataclasses import dataclass

import numpy as np

from annotate_app.contrasts import Pair
from annotate_app.errors import count, listing
from annotate_app.evidence import Look
from annotate_app.report.findings.breakdown import Groups, breakdown
from annotate_app.report.findings.common import Json, Warnings, estimate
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


def provisional(look: Look, rated: int) -> str | None:
    """Why people's figures cannot yet carry a claim."""
    if not rated:
        return "No prompt has been rated by people for both systems yet."
    if not look.number:
        return f"Provisional: the plan's first look comes at {count(look.prompts or 0, 'prompt')}."
    if rated < MIN_PROMPTS:
        return f"Provisional: {count(rated, 'prompt')} rated, and a verdict needs {MIN_PROMPTS}."
    return None


@dataclass
class _Audit:
    """Shared by the contrasts of one judge, or of people alone."""

    scores: Scores
    samples: Samples
    groups: Groups | None  # None where no breakdown is wanted
    warnings: Warnings
    judge: str | None

    def __post_init__(self) -> None:
        self.unshared = self.scores.unshared_components(self.judge) if self.judge else []
        self.scaled = bool(self.judge and self.scores.judges[self.judge] and not self.unshared)
        compared = {system for pair in self.scores.evidence.contrasts for system in pair}
        self.columns = [i for i, name in enumerate(self.scores.systems) if name in compared]
        self._equatings: dict[Sample, Equating | str] = {}

    def _favouritism(self, sample: Sample, pair: Pair, y: Floats) -> Mean | None:
        if self.judge is None or self.unshared or np.isnan(y).all():
            return None
        if sample not in self._equatings:
            judged = sample.overall.judge(self.judge)[:, self.columns]
            size, mean, squares = sample.overall.human(self.columns)
            both = ~np.isnan(judged)
            noise = noise_of_means(size * both, squares * both)
            self._equatings[sample] = equate(judged, mean, noise)
        if isinstance(equating := self._equatings[sample], str):
            message = f"Favouritism is withheld and inflation could not be tested: {equating}."
            self.warnings.add(message, f"judge {self.judge}")
            return None
        earlier, later = (self.columns.index(self.scores.systems.index(name)) for name in pair)
        return favouritism(equating, earlier, later, y)

    def _reason(self, look: Look, gains: Gains, separate: bool) -> str | None:
        if separate:
            return SEPARATE
        if self.judge and not len(gains.y):
            return "The judge scored no prompt for both systems."
        if waiting := provisional(look, gains.rated):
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

    def _lost(self, sample: Sample, pair: Pair, columns: tuple[int, int]) -> int:
        """Prompts that were scored for only one of the two systems."""
        panel = sample.overall
        scored = panel.judge(self.judge)[:, columns] if self.judge else panel.human([*columns])[1]
        has = ~np.isnan(scored)
        lost = int((has.sum(axis=1) == 1).sum())
        if lost > _UNEQUAL * has.any(axis=1).sum():
            self.warnings.add(
                "Coverage is unequal: over a tenth of the prompts have a score for only one of "
                "the two systems. The gain holds for the shared prompts, which may be the easier.",
                pair,
            )
        return lost

    def _check_sample(self, pair: Pair, gains: Gains, paired: Paired) -> None:
        if paired.imbalance.uneven:
            self.warnings.add(
                "Some raters scored one system far more often than the other, so their leniency "
                "may be part of the gain.",
                pair,
            )
        rated = ~np.isnan(gains.y)
        if gains.x is None or min(rated.sum(), (~rated).sum()) < MIN_PROMPTS:
            return
        inside, outside = plain_mean(gains.x[rated]), plain_mean(gains.x[~rated])
        if inside and outside and (inside - outside).p_two_sided() < 0.001:
            self.warnings.add(
                "The judge's gain differs between rated and unrated prompts by more than chance "
                "allows. If prompts were picked by their scores, people's gain is biased.",
                pair,
            )

    def _other_views(
        self, gains: Gains, paired: Paired, favour: Mean | None, x: Floats | None, alpha: float
    ) -> Json:
        """The same gain with no help from the judge, for these images only, and for other raters."""
        these_images = None
        if gains.x is not None and x is not None:
            noise = paired.noise[~np.isnan(x)]
            if not np.isnan(noise[~np.isnan(gains.y)]).any():
                these_images = assisted_mean(gains.x, gains.y, noise)
        d = paired.later - paired.earlier
        known = ~np.isnan(d)
        term = rater_term(paired.prompt[known], paired.rater[known], d[known])
        means = {"human_gain": gains.human, "inflation": gains.inflation, "favouritism": favour}
        return {
            "r": None if gains.x is None else helper_correlation(gains.x, gains.y),
            "human_gain_unassisted": estimate(plain_mean(gains.y), alpha),
            "human_gain_these_images": estimate(these_images, alpha),
            "other_raters": term
            and {key: estimate(mean and term.widen(mean), alpha) for key, mean in means.items()},
        }

    def _sensitivity(self, sample: Sample, columns: tuple[int, int], alpha: float) -> Json | None:
        """On rated prompts, with the rows that a rater could not tell dropped from both sides."""
        if (measure := self.scores.without_unsure_rows) is None:
            return None
        x, paired = differences(Panel(sample, measure), self.judge, *columns)
        return Gains.of(x, paired.y, self.scaled, ~np.isnan(paired.y)).to_json(alpha)

    def one(self, pair: Pair, look: Look) -> tuple[Json, dict[str, float]]:
        """A contrast's findings, and the p-values of its claims."""
        sample, alpha = self.samples.at(look), look.alpha
        columns = self.scores.systems.index(pair.earlier), self.scores.systems.index(pair.later)
        x, paired = differences(sample.overall, self.judge, *columns)
        if separate := paired.imbalance.separate:
            paired = paired.on(np.zeros(paired.prompts, dtype=bool))
        gains = Gains.of(x, paired.y, self.scaled)
        favour = self._favouritism(sample, pair, paired.y)
        reason = self._reason(look, gains, separate)
        self._check_sample(pair, gains, paired)
        found = {
            "earlier": pair.earlier,
            "later": pair.later,
            "judge": self.judge,
            "trained_against": bool(
                self.judge and trained_against(self.scores, self.judge, pair.later)
            ),
            "confidence": 1 - alpha,
            **gains.to_json(alpha),
            "lost": self._lost(sample, pair, columns),
            "favouritism": estimate(favour, alpha),
            "direction": verdict.direction(gains.judge) if gains.judge else None,
            "verdict": None,
            "reason": reason,
            "provisional": bool(gains.rated and provisional(look, gains.rated)),
            "look": {
                "number": look.number,
                "of": look.planned,
                "prompts": look.prompts,
                "closed": look.closed,
            },
            "exploratory": look.exploratory or None,
            **self._other_views(gains, paired, favour, x, alpha),
            "sensitivity": None if separate else self._sensitivity(sample, columns, alpha),
            "breakdown": None
            if self.groups is None
            else breakdown(sample, self.judge, columns, self.groups, alpha, not separate),
        }
        if reason or not (gains.judge and gains.human and gains.inflation):
            return found, verdict.NO_CLAIM
        margin = self.scores.evidence.margin
        return found, verdict.claim_p_values(
            gains.judge, gains.human, gains.inflation, favour, margin
        )


def contrasts(
    scores: Scores, samples: Samples, groups: Groups | None, warnings: Warnings
) -> list[Json]:
    """Contrast by contrast, and within each judge by judge."""
    looks = scores.evidence.contrasts
    families = []
    for judge in scores.judges or [None]:
        audit = _Audit(scores, samples, groups, warnings, judge)
        results = [audit.one(pair, look) for pair, look in looks.items()]
        decided = verdict.verdicts([p for _, p in results], [one.alpha for one in looks.values()])
        for pair, (found, _), outcome in zip(looks, results, decided, strict=True):
            if found["reason"] is None:
                found |= {"verdict": outcome.name, "p_adjusted": outcome.adjusted}
                if found["exploratory"]:
                    warnings.add(f"Verdicts are exploratory: {found['exploratory']}.", pair)
            elif not scores.people.empty:
                warnings.add(f"No verdict. {found['reason']}", pair)
        families.append([found for found, _ in results])
    return [found for per_contrast in zip(*families, strict=True) for found in per_contrast]
