"""How many rated prompts an effect needs."""

import math
from statistics import NormalDist

from annotate_app.stats.looks import ALPHA, MIN_PROMPTS

POWER = 0.8


def _z(contrasts: int, alpha: float, power: float) -> float:
    """Return how many standard errors an effect must measure to be found with this power."""
    return NormalDist().inv_cdf(1 - alpha / (2 * contrasts)) + NormalDist().inv_cdf(power)


def prompts_needed(
    effect: float,
    sd: float,
    r: float,
    total: int,
    contrasts: int = 1,
    alpha: float = ALPHA,
    power: float = POWER,
) -> int | None:
    """Return how many prompts must be rated to detect an effect with the assisted mean.

    This is the usual normal approximation, with Bonferroni's correction for several contrasts.

    Args:
        effect: The effect to detect, in points.
        sd: The standard deviation, over prompts, of the quantity that is tested.
        r: Its correlation with the judge's difference.
        total: The number of prompts in the benchmark.
        contrasts: The number of contrasts that are tested together.
        alpha: The two-sided error rate.
        power: The wanted chance of detecting the effect.

    Returns:
        The number, or None where the benchmark is too small, however many are rated.
    """
    room = (effect / _z(contrasts, alpha, power)) ** 2 - (sd * r) ** 2 / total
    if room <= 0:
        return None
    needed = max(MIN_PROMPTS, math.ceil(sd**2 * (1 - r**2) / room))
    return needed if needed <= total else None


def detectable_effect(
    rated: int,
    sd: float,
    r: float,
    total: int,
    contrasts: int = 1,
    alpha: float = ALPHA,
    power: float = POWER,
) -> float:
    """Return the smallest effect, in points, that `rated` prompts can detect.

    It is the inverse of `prompts_needed`, which describes the other arguments.
    """
    return _z(contrasts, alpha, power) * sd * math.sqrt((1 - r**2) / rated + r**2 / total)
