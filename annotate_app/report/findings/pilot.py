"""How much gains vary from prompt to prompt, which is what a sample size depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from annotate_app.contrasts import Pair
from annotate_app.evidence import Evidence, Look
from annotate_app.report.findings.gains import Gains, differences
from annotate_app.report.findings.paired_scores import Sample
from annotate_app.report.findings.scores import Scores
from annotate_app.stats.estimate import Floats, is_constant
from annotate_app.stats.ppi import helper_correlation

MIN_PILOT = 10  # rated prompts
ASSUMED_SD, ASSUMED_R = 20.0, 0.5


@dataclass(frozen=True)
class Spread:
    """Of a per-prompt quantity: its standard deviation, and its correlation with the judge's gain."""

    sd: float
    r: float


@dataclass(frozen=True)
class Pilot:
    gain: Spread
    inflation: Spread | None  # None with no judge to inflate anything
    rated: int  # prompts behind the figures; 0 where they are assumed
    sd_from_judge: bool = False


def _mean_spread(pairs: Sequence[tuple[Gains, Floats]]) -> Spread:
    sd = fmean(float(np.nanvar(z, ddof=1)) for _, z in pairs) ** 0.5
    rs = [0 if gains.x is None else helper_correlation(gains.x, z) or 0 for gains, z in pairs]
    return Spread(sd, fmean(r**2 for r in rs) ** 0.5)


def pilot(evidence: Evidence, contrasts: Sequence[Pair]) -> Pilot:
    """Averaged over the contrasts, from every rating so far. No gain is revealed."""
    scores = Scores(evidence)
    judge = next((name for name, scaled in scores.judges.items() if scaled), None)
    panel, found = Sample(scores, Look()).overall, []
    for pair in contrasts:
        x, paired = differences(panel, judge, *map(scores.systems.index, pair))
        found.append(Gains.of(x, paired.y, scaled=True))
    piloted = [g for g in found if g.rated >= MIN_PILOT and not is_constant(g.y[~np.isnan(g.y)])]
    if piloted:
        inflations = [(g, g.x - g.y) for g in piloted if g.x is not None]
        return Pilot(
            _mean_spread([(g, g.y) for g in piloted]),
            _mean_spread(inflations) if inflations else None,
            min(g.rated for g in piloted),
        )
    if judge is None:
        return Pilot(Spread(ASSUMED_SD, 0), None, 0)
    judged = [
        (g, g.x)
        for g in found
        if g.x is not None and len(g.x) >= MIN_PILOT and not is_constant(g.x)
    ]
    sd = _mean_spread(judged).sd if judged else ASSUMED_SD
    # With equal spreads, these follow for the difference of the two gains.
    inflation = Spread(sd * (2 * (1 - ASSUMED_R)) ** 0.5, ((1 - ASSUMED_R) / 2) ** 0.5)
    return Pilot(Spread(sd, ASSUMED_R), inflation, 0, bool(judged))
