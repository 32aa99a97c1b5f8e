"""Tests of whether what is missing from a sample is missing by chance."""

import math

import numpy as np
from scipy.special import bdtr
from scipy.stats import hypergeom

from annotate_app.stats.estimate import ROUNDING_ERROR, Bools, Floats, Mean, plain_mean

_MIN_GROUP = 10  # prompts, rated and unrated, for the two to be compared


def sign_test(differences: Floats) -> float:
    """Return the exact two-sided p-value for differences being above and below zero equally often.

    Zeros and NaN are left out.
    """
    above = int((differences > ROUNDING_ERROR).sum())
    below = int((differences < -ROUNDING_ERROR).sum())
    if above == below:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(above, below), above + below, 0.5)))


def is_unlike_the_rest(x: Floats, sampled: Bools) -> bool:
    """Say whether the mean of `x` on the sampled prompts rules out a random sample.

    It takes p < 0.001 both with each group's own variance and with the variance of all prompts,
    because either test alone gives false alarms when few values are not zero.

    Args:
        x: A value on each prompt, such as the judge's difference. NaN is left out.
        sampled: Which prompts went to raters.
    """
    known = ~np.isnan(x)
    inside = x[known & sampled]
    outside = x[known & ~sampled]
    inside_mean = plain_mean(inside)
    outside_mean = plain_mean(outside)
    if not inside_mean or not outside_mean or min(len(inside), len(outside)) < _MIN_GROUP:
        return False
    gap = inside_mean - outside_mean
    pooled_se = float(x[known].std(ddof=1)) * math.sqrt(1 / len(inside) + 1 / len(outside))
    return Mean(gap.value, max(gap.se, pooled_se), gap.df).p_two_sided() < 0.001


def is_rarer_in_sample(group: Bools, others: Bools, sampled: Bools) -> bool:
    """Say whether a group of prompts was sampled less often than others, by Fisher's test at 0.01."""
    everyone = group | others
    if not group.any():
        return False
    p_rarer = hypergeom.cdf(
        int((group & sampled).sum()),
        int(everyone.sum()),
        int(group.sum()),
        int((everyone & sampled).sum()),
    )
    return bool(p_rarer < 0.01)


def had_its_chance(group: Bools, others: Bools, sampled: Bools) -> bool:
    """Say whether a group of prompts is in a sample, and not clearly less often than others."""
    return bool((group & sampled).any()) and not is_rarer_in_sample(group, others, sampled)
