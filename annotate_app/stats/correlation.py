"""Spearman, Kendall's tau-b and Pearson, with intervals from resampling prompts."""

from typing import NamedTuple

import numpy as np

from annotate_app.stats.bootstrap import DRAWS, by_prompt, midranks, resample
from annotate_app.stats.estimate import Estimate, Floats, Ints, codes, merge_ties, ratio

NAMES = ("spearman", "kendall", "pearson")


class _Bit(NamedTuple):
    """The pairs of entries that one binary digit of their ranks puts out of order."""

    higher: Ints  # the entries whose rank has the bit set
    lower: Ints  # the other entries
    # For each of `lower`, the part of `higher` that comes before it and shares its higher bits:
    start: Ints
    end: Ints


def _discordance_plan(rank: Ints) -> list[_Bit]:
    """List the pairs of entries that are out of order, in a form that is quick to weigh.

    A pair is out of order at exactly one bit of its ranks: the highest in which they differ. So a
    running sum for each bit finds them all, where trying every pair would take far longer.
    """
    plan = []
    for bit in range(int(rank.max()).bit_length()):
        order = np.argsort(rank >> (bit + 1), kind="stable")
        group = rank[order] >> (bit + 1)
        is_set = (rank[order] >> bit) & 1 == 1
        end = is_set.cumsum()[~is_set]
        start = np.searchsorted(group[is_set], group[~is_set])
        plan.append(_Bit(order[is_set], order[~is_set], start, end))
    return plan


def _discordant(weight: Floats, plan: list[_Bit]) -> Floats:
    """Count the pairs that are out of order in each draw, given each entry's count in it."""
    total = np.zeros(weight.shape[1])
    for higher, lower, start, end in plan:
        running = np.zeros((len(higher) + 1, weight.shape[1]))
        np.cumsum(weight[higher], axis=0, out=running[1:])
        total += np.einsum("ij,ij->j", weight[lower], running[end] - running[start])
    return total


def correlations(
    prompt: Ints, x: Floats, y: Floats, seed: int = 0, draws: int = DRAWS
) -> dict[str, Estimate | None]:
    """Estimate three correlations of `x` with `y`, each with a 95% bootstrap interval.

    They are those of Spearman (1904), Kendall (1945) and Pearson (1895). SciPy gives the same
    values, but one resample at a time.

    Args:
        prompt: The prompt of each pair of scores.
        x: The first scores. In both, those that differ only by rounding error are ties.
        y: The second scores.
        seed: Fixes the resamples.
        draws: The number of resamples.

    Returns:
        An estimate under each of `NAMES`, or None with under three pairs or a constant side.
    """
    if len(x) < 3:
        return dict.fromkeys(NAMES)
    xs, x_rank = np.unique(merge_ties(x), return_inverse=True)
    ys, y_rank = np.unique(merge_ties(y), return_inverse=True)
    cells, cell = np.unique(x_rank * len(ys) + y_rank, return_inverse=True)
    cell_x, cell_y = np.divmod(cells, len(ys))
    prompt = codes(prompt)
    per_cell, per_x, per_y = (by_prompt(prompt, column) for column in (cell, x_rank, y_rank))
    plan = _discordance_plan(cell_y)

    def statistic(counts: Floats) -> Floats:
        # How often each pair of values, each x and each y occurs in each draw.
        weight = per_cell @ counts
        nx = per_x @ counts
        ny = per_y @ counts
        n = weight.sum(axis=0)
        untied_x, untied_y, untied = (n**2 - (w**2).sum(axis=0) for w in (nx, ny, weight))
        varies = (untied_x > 0) & (untied_y > 0)

        def pearson(a: Floats, b: Floats) -> Floats:
            spread = (nx * a**2).sum(axis=0) * (ny * b**2).sum(axis=0)
            joint = np.einsum("ij,ij,ij->j", weight, a[cell_x], b[cell_y])
            return ratio(joint, np.where(varies, np.sqrt(spread), 0))

        concordance = untied_x + untied_y - untied - 4 * _discordant(weight, plan)
        spearman = pearson(midranks(nx), midranks(ny))
        kendall = ratio(concordance, np.sqrt(untied_x * untied_y))
        linear = pearson(xs[:, None] - xs @ nx / n, ys[:, None] - ys @ ny / n)
        return np.clip(np.vstack([spearman, kendall, linear]), -1, 1)

    estimates = resample(statistic, int(prompt.max()) + 1, len(cells), seed, draws)
    return dict(zip(NAMES, estimates, strict=True))
