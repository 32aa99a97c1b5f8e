"""Favouritism: the part of a judge's gain that a steep or curved honest scale cannot explain."""

from dataclasses import dataclass

import numpy as np

from annotate_app.stats.estimate import Floats, Mean, plain_mean
from annotate_app.stats.ppi import MIN_RATED, assisted_mean


@dataclass(frozen=True)
class Equating:
    """A judge put on people's scale. Arrays have one row per prompt."""

    scores: Floats  # prompt x system
    slope: float  # of the equated judge on true human scores
    influence: Floats  # of each prompt on that slope


def equate(judge: Floats, human: Floats, noise: Floats) -> Equating | str:
    """From prompt x system matrices with NaN for gaps; or the reason that it cannot be done.

    `noise` is the variance of each image's human mean, which undoes the slope's attenuation.
    """
    both = ~np.isnan(judge) & ~np.isnan(human)
    if not both.any() or np.isnan(noise[both]).any():
        return "no image has two ratings"
    levels, sizes = np.unique(judge[both].round(9), return_counts=True)
    targets = np.add.reduceat(np.sort(human[both]), sizes.cumsum() - sizes) / sizes
    scores = np.where(np.isnan(judge), np.nan, np.interp(judge.round(9), levels, targets))

    both &= both.sum(axis=0) > 1  # a system's only image cannot be centred
    count = np.maximum(both.sum(axis=0), 2)
    j, h = (
        np.where(both, v - np.where(both, v, 0).sum(axis=0) / count, 0) for v in (scores, human)
    )
    k, used = count / (count - 1), both.any(axis=1)
    c = (k * j * h).sum(axis=1)
    s = (k * h**2 - np.where(both, noise, 0)).sum(axis=1)
    signal = plain_mean(s[used])
    if signal is None or not signal.value > 3 * signal.se:
        return "people's scores vary too little beyond their own noise"
    slope = float(c[used].mean()) / signal.value
    if slope <= 1e-9:
        return "the judge's scores do not rise with people's"
    return Equating(scores, slope, (c - slope * s) / signal.value)


def favouritism(equating: Equating, earlier: int, later: int, y: Floats) -> Mean | None:
    """In human points, for two of the equating's systems. `y` is people's gain on each prompt."""
    x = equating.scores[:, later] - equating.scores[:, earlier]
    judged = ~np.isnan(x)
    x, y, influence = x[judged], y[judged], equating.influence[judged]
    if (~np.isnan(y)).sum() < MIN_RATED:
        return None
    return assisted_mean(x, x - equating.slope * y - np.nanmean(y) * influence)
