"""Percentile intervals from resampling whole prompts."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from annotate_app.stats.estimate import Estimate, Floats, Ints

DRAWS = 2000
DETAIL_DRAWS = 500  # for breakdowns of correlations, where intervals are only a guide
_CHUNK = 500_000  # numbers per working array, which bounds memory whatever the input


def by_prompt(prompt: Ints, column: Ints, weight: Floats | None = None) -> csr_array:
    """A column x prompt matrix of sums. Times resampling counts, it gives each draw's totals."""
    return csr_array((np.ones(len(prompt)) if weight is None else weight, (column, prompt)))


def resample(
    statistic: Callable[[Floats], Floats], prompts: int, width: int, seed: int, draws: int = DRAWS
) -> list[Estimate | None]:
    """Estimates with 95% intervals, or None where undefined.

    `statistic` takes a prompt x draw matrix of how often each prompt was drawn, and returns one
    row per statistic, with NaN where undefined. `width` is its largest array's length per draw.
    """
    points = np.atleast_2d(statistic(np.ones((prompts, 1))))[:, 0]
    if prompts < 2 or not draws or np.isnan(points).all():
        return [None if np.isnan(point) else Estimate(float(point)) for point in points]
    rng = np.random.default_rng(seed)
    step = max(1, _CHUNK // max(width, prompts))
    results = []
    for start in range(0, draws, step):
        size = min(step, draws - start)
        drawn = rng.integers(prompts, size=(size, prompts)) * size + np.arange(size)[:, None]
        counts = np.bincount(drawn.ravel(), minlength=prompts * size).reshape(prompts, size)
        results.append(np.atleast_2d(statistic(counts.astype(float))))
    return [
        None
        if np.isnan(point)
        else Estimate(float(point), *map(float, np.nanpercentile(values, (2.5, 97.5))))
        for point, values in zip(points, np.hstack(results), strict=True)
    ]


def midranks(counts: Floats) -> Floats:
    """The mean rank of each sorted value, less a constant, from a value x draw matrix of counts."""
    ranks: Floats = counts.cumsum(axis=0) - (counts + counts.sum(axis=0)) / 2
    return ranks
