"""How much gains vary from prompt to prompt, which is what a sample size depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from annotate_app.contrasts import Pair
from annotate_app.evidence import Evidence, Look
from annotate_app.report.findings.gains import Gains, differences
from annotate_app.report.findings.paired_scores import RatedSample
from annotate_app.report.findings.scores import Scores
from annotate_app.stats.estimate import Floats, is_constant
from annotate_app.stats.ppi import helper_correlation

MIN_PILOT = 10  # rated prompts
ASSUMED_SD = 20.0
ASSUMED_R = 0.5


@dataclass(frozen=True)
class Spread:
    """A quantity's standard deviation over prompts, and its correlation with the judge's gain."""

    sd: float
    r: float


@dataclass(frozen=True)
class Pilot:
    """The spreads of people's gain and of inflation, measured or assumed."""

    gain: Spread
    inflation: Spread | None  # None with no judge to inflate anything
    rated: int  # prompts behind the figures; 0 where they are assumed
    sd_from_judge: bool = False  # whether the judge's spread stands in for people's


def _mean_spread(quantities: Sequence[tuple[Gains, Floats]]) -> Spread:
    """Average a quantity's spread over contrasts, given each one's gains and per-prompt values."""
    variances = []
    squared_correlations = []
    for gains, values in quantities:
        variances.append(float(np.nanvar(values, ddof=1)))
        r = None if gains.x is None else helper_correlation(gains.x, values)
        squared_correlations.append(0 if r is None else r**2)
    return Spread(fmean(variances) ** 0.5, fmean(squared_correlations) ** 0.5)


def _is_usable(values: Floats) -> bool:
    """Return whether enough prompts have a value, and the values vary."""
    known = values[~np.isnan(values)]
    return len(known) >= MIN_PILOT and not is_constant(known)


def pilot(evidence: Evidence, contrasts: Sequence[Pair]) -> Pilot:
    """Estimate the spreads from every rating so far, averaged over the contrasts.

    The result reveals no gain. With too few ratings, it rests on the judge or on assumed values.
    """
    scores = Scores(evidence)
    judge = next(iter(scores.scaled_judges), None)
    sample = RatedSample(scores, Look())
    all_gains = []
    for pair in contrasts:
        earlier = scores.systems.index(pair.earlier)
        later = scores.systems.index(pair.later)
        all_gains.append(differences(sample.overall, judge, (earlier, later), scaled=True))
    piloted = [gains for gains in all_gains if _is_usable(gains.y)]
    if piloted:
        inflations = [
            (gains, gains.x - gains.y)
            for gains in piloted
            if gains.x is not None and (~np.isnan(gains.x - gains.y)).sum() >= MIN_PILOT
        ]
        return Pilot(
            gain=_mean_spread([(gains, gains.y) for gains in piloted]),
            inflation=_mean_spread(inflations) if inflations else None,
            rated=min(gains.rated for gains in piloted),
        )
    if judge is None:
        return Pilot(gain=Spread(ASSUMED_SD, 0), inflation=None, rated=0)
    judged = [
        (gains, gains.x) for gains in all_gains if gains.x is not None and _is_usable(gains.x)
    ]
    sd = _mean_spread(judged).sd if judged else ASSUMED_SD
    # With equal spreads, these follow for the difference of the two gains.
    inflation = Spread(sd * (2 * (1 - ASSUMED_R)) ** 0.5, ((1 - ASSUMED_R) / 2) ** 0.5)
    return Pilot(Spread(sd, ASSUMED_R), inflation, rated=0, sd_from_judge=bool(judged))
