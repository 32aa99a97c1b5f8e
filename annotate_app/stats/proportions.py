"""A share whose observations cluster within prompts."""

import math

import numpy as np
from scipy.special import stdtrit

from annotate_app.stats.estimate import Estimate, Floats, Ints, codes


def clustered_share(prompt: Ints, value: Floats, alpha: float = 0.05) -> Estimate | None:
    """Estimate a share from answers that are not independent within a prompt.

    The interval is that of Wilson (1927), at the effective sample size. Unlike a bootstrap, it does
    not claim certainty when every answer is the same.

    Args:
        prompt: Each answer's prompt.
        value: Each answer, from 0 to 1.
        alpha: One minus the interval's confidence.

    Returns:
        The share, or None where there is no answer.
    """
    if not len(value):
        return None
    share = float(value.mean())
    prompt = codes(prompt)
    prompts = int(prompt.max()) + 1
    if prompts < 2:
        return Estimate(share)
    residuals = np.bincount(prompt, value - share)
    variance = float(residuals @ residuals) / len(value) ** 2 * prompts / (prompts - 1)
    n = min(len(value), share * (1 - share) / variance) if variance > 1e-15 else prompts
    t = float(stdtrit(prompts - 1, 1 - alpha / 2))
    centre = (share + t**2 / (2 * n)) / (1 + t**2 / n)
    half = t * math.sqrt(share * (1 - share) / n + t**2 / (4 * n**2)) / (1 + t**2 / n)
    return Estimate(share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half)))
