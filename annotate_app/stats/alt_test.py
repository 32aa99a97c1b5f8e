"""The alternative annotator test (Calderon, Reichart and Dror, 2025), by negative RMSE."""

from dataclasses import dataclass

import numpy as np

from annotate_app.stats.estimate import Floats, Ints, Mean, codes, group_moments, plain_mean

MIN_IMAGES = 30
EPSILONS = {"experts": 0.2, "skilled": 0.15, "crowd": 0.1}


@dataclass(frozen=True)
class AltTest:
    raters: int
    advantage_probability: float
    winning_rate: dict[str, float]  # by kind of rater; the judge passes at one half


def mean_of_others(image: Ints, value: Floats) -> Floats:
    """For each rating, the mean of the image's other ratings; NaN where there is none."""
    image = codes(image)
    size, mean, _ = group_moments(image, value, int(image.max(initial=0)) + 1)
    others = np.where(size > 1, size - 1, np.nan)
    result: Floats = ((size * mean)[image] - value) / others[image]
    return result


def _p_below(lead: Mean, epsilon: float) -> float:
    # The same outcome on thirty or more images has no spread, and settles the test.
    return lead.p_below(epsilon) if lead.se > 0 else float(lead.value >= epsilon)


def benjamini_yekutieli(p_values: list[float], level: float) -> int:
    """How many hypotheses are rejected."""
    ranks = np.arange(1, len(p_values) + 1)
    passing = np.sort(p_values) <= level * ranks / len(ranks) / (1 / ranks).sum()
    return int(ranks[passing].max(initial=0))


def alt_test(image: Ints, rater: Ints, value: Floats, judge: Floats) -> AltTest | None:
    """One entry per rating, with the judge's score of its image. None if no rater has enough."""
    # Against the same other ratings, the lower RMSE belongs to the score nearer their mean.
    others = mean_of_others(image, value)
    shared = ~np.isnan(others)
    closer = (np.abs(judge - others) - np.abs(value - others)).round(9)[shared]
    rater = rater[shared]
    held_out = [closer[rater == r] for r in np.flatnonzero(np.bincount(rater) >= MIN_IMAGES)]
    leads = [lead for own in held_out if (lead := plain_mean(np.sign(own)))]
    if not leads:
        return None
    rates = {}
    for kind, epsilon in EPSILONS.items():
        p_values = [_p_below(lead, epsilon) for lead in leads]
        rates[kind] = benjamini_yekutieli(p_values, 0.05) / len(leads)
    return AltTest(len(leads), float(np.mean([(own <= 0).mean() for own in held_out])), rates)
