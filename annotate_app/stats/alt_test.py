"""The alternative annotator test: could the judge take the place of one rater?"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import false_discovery_control

from annotate_app.stats.estimate import (
    ROUNDING_ERROR,
    Floats,
    Ints,
    Mean,
    codes,
    group_moments,
    plain_mean,
)

MIN_IMAGES = 30
EPSILONS = {"experts": 0.2, "skilled": 0.15, "crowd": 0.1}  # the lead that a rater is allowed
_FALSE_DISCOVERY_RATE = 0.05


@dataclass(frozen=True)
class AltTest:
    """The outcome of the test.

    Attributes:
        raters: How many raters had enough images to be set against the judge.
        advantage_probability: How often the judge did at least as well, averaged over them.
        winning_rate: The share of them that the judge beat, for each kind of rater in `EPSILONS`.
            The judge passes at one half.
    """

    raters: int
    advantage_probability: float
    winning_rate: dict[str, float]


def mean_of_others(image: Ints, value: Floats) -> Floats:
    """Return, for each rating, the mean of its image's other ratings, or NaN if it has none."""
    image = codes(image)
    size, mean, _ = group_moments(image, value, int(image.max(initial=0)) + 1)
    others = np.where(size > 1, size - 1, np.nan)
    result: Floats = ((size * mean)[image] - value) / others[image]
    return result


def _p_below(lead: Mean, epsilon: float) -> float:
    """Return the p-value for the claim that a rater's lead over the judge is below `epsilon`."""
    if lead.se > 0:
        return lead.p_below(epsilon)
    # The same outcome on thirty or more images has no spread, and settles the test.
    return 0.0 if lead.value < epsilon else 1.0


def alt_test(image: Ints, rater: Ints, value: Floats, judge: Floats) -> AltTest | None:
    """Test whether the judge is as close to the other raters as each rater is.

    Closeness is negative RMSE. The tests of the raters are corrected by Benjamini-Yekutieli.

    Source: Calderon, Reichart and Dror (2025), "The Alternative Annotator Test for
    LLM-as-a-Judge".

    Args:
        image: Each rating's image.
        rater: Each rating's rater.
        value: Each rating's score.
        judge: The judge's score of each rating's image, on the same scale.

    Returns:
        The outcome, or None if no rater has `MIN_IMAGES` images that others rated too.
    """
    # Against the same other ratings, the lower RMSE belongs to the score nearer their mean.
    others = mean_of_others(image, value)
    shared = ~np.isnan(others)
    rater_is_closer_by = (np.abs(judge - others) - np.abs(value - others))[shared]
    rater_is_closer_by[np.abs(rater_is_closer_by) <= ROUNDING_ERROR] = 0  # a tie
    rater = rater[shared]

    leads, advantages = [], []
    for held_out in np.flatnonzero(np.bincount(rater) >= MIN_IMAGES):
        margins = rater_is_closer_by[rater == held_out]
        if lead := plain_mean(np.sign(margins)):
            leads.append(lead)
            advantages.append((margins <= 0).mean())
    if not leads:
        return None
    rates = {}
    for kind, epsilon in EPSILONS.items():
        p_values = [_p_below(lead, epsilon) for lead in leads]
        adjusted = false_discovery_control(p_values, method="by")
        rates[kind] = float(np.mean(adjusted <= _FALSE_DISCOVERY_RATE))
    return AltTest(len(leads), float(np.mean(advantages)), rates)
