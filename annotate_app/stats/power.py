"""How many rated prompts an effect needs."""

import math
from statistics import NormalDist

from annotate_app.stats.looks import ALPHA, MIN_PROMPTS

POWER = 0.8


def _z(contrasts: int, alpha: float, power: float) -> float:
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
    """None where a benchmark of `total` prompts is too small, however many are rated.

    `sd` is that of the per-prompt quantity, and `r` its correlation with the judge's difference.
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
    """The inverse of `prompts_needed`."""
    return _z(contrasts, alpha, power) * sd * math.sqrt((1 - r**2) / rated + r**2 / total)
