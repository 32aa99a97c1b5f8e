"""The percentile bootstrap (Efron, 1979), resampling whole prompts.

A draw is written as the number of times that each prompt was drawn. Sums over a draw are then a
matrix product, so thousands of draws are computed at once.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from annotate_app.stats.estimate import Estimate, Floats, Ints

DRAWS = 2000
DETAIL_DRAWS = 500  # for breakdowns of correlations, where intervals are only a guide
_CHUNK = 500_000  # numbers per working array, which bounds memory whatever the input


def by_prompt(prompt: Ints, column: Ints, weight: Floats | None = None) -> csr_array:
    """Sum the entries' weights (by default 1) into a matrix of `column` by `prompt`.

    That matrix times a matrix of draws gives each column's total in each draw.
    """
    if weight is None:
        weight = np.ones(len(prompt))
    return csr_array((weight, (column, prompt)))


def _draw_counts(rng: np.random.Generator, prompts: int, draws: int) -> Floats:
    """Draw prompts with replacement, and return a matrix of prompt by draw that counts them."""
    drawn = rng.integers(prompts, size=(draws, prompts))
    cell = drawn * draws + np.arange(draws)[:, None]
    counts = np.bincount(cell.ravel(), minlength=prompts * draws)
    return counts.reshape(prompts, draws).astype(float)


def resample(
    statistic: Callable[[Floats], Floats], prompts: int, width: int, seed: int, draws: int = DRAWS
) -> list[Estimate | None]:
    """Estimate one or more statistics, each with a 95% interval.

    Args:
        statistic: Takes a matrix of prompt by draw, which counts how often each prompt was drawn.
            Returns one row for each statistic, with NaN where it is undefined.
        prompts: The number of prompts.
        width: The length, for one draw, of the largest array that `statistic` makes. It decides
            how many draws fit in memory at once.
        seed: Fixes the draws.
        draws: The number of draws. With 0 there are no intervals.

    Returns:
        An estimate for each statistic, or None where it is undefined.
    """
    each_prompt_once = np.ones((prompts, 1))
    points = np.atleast_2d(statistic(each_prompt_once))[:, 0]
    if prompts < 2 or not draws or np.isnan(points).all():
        return [None if np.isnan(point) else Estimate(float(point)) for point in points]

    rng = np.random.default_rng(seed)
    at_once = max(1, _CHUNK // max(width, prompts))
    chunks = []
    for start in range(0, draws, at_once):
        counts = _draw_counts(rng, prompts, min(at_once, draws - start))
        chunks.append(np.atleast_2d(statistic(counts)))

    estimates: list[Estimate | None] = []
    for point, values in zip(points, np.hstack(chunks), strict=True):
        if np.isnan(point):
            estimates.append(None)
        else:
            low, high = np.nanpercentile(values, (2.5, 97.5))
            estimates.append(Estimate(float(point), float(low), float(high)))
    return estimates


def midranks(counts: Floats) -> Floats:
    """Return the mean rank of each distinct value in each draw, centred on zero.

    `counts` is a matrix of value by draw, with the values in ascending order.
    """
    ranks: Floats = counts.cumsum(axis=0) - (counts + counts.sum(axis=0)) / 2
    return ranks
