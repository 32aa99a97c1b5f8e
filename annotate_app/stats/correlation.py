"""Spearman, Kendall's tau-b and Pearson, with intervals from resampling prompts."""

import numpy as np

from annotate_app.stats.bootstrap import DRAWS, by_prompt, midranks, resample
from annotate_app.stats.estimate import Estimate, Floats, Ints, codes, ratio

NAMES = ("spearman", "kendall", "pearson")
_Level = tuple[Ints, Ints, Ints, Ints]


def _discordance_plan(rank: Ints) -> list[_Level]:
    """A pair is out of order at exactly one bit of its ranks: the highest in which they differ.

    For each bit: the entries that have it set, those that do not, and for each of the latter the
    range of the former that come before it and share its higher bits.
    """
    plan = []
    for bit in range(int(rank.max()).bit_length()):
        order = np.argsort(rank >> (bit + 1), kind="stable")
        group, is_set = rank[order] >> (bit + 1), (rank[order] >> bit) & 1 == 1
        end = is_set.cumsum()[~is_set]
        start = np.searchsorted(group[is_set], group[~is_set])
        plan.append((order[is_set], order[~is_set], start, end))
    return plan


def _discordant(weight: Floats, plan: list[_Level]) -> Floats:
    total = np.zeros(weight.shape[1])
    for higher, lower, start, end in plan:
        running = np.zeros((len(higher) + 1, weight.shape[1]))
        np.cumsum(weight[higher], axis=0, out=running[1:])
        total += np.einsum("ij,ij->j", weight[lower], running[end] - running[start])
    return total


def correlations(
    prompt: Ints, x: Floats, y: Floats, seed: int = 0, draws: int = DRAWS
) -> dict[str, Estimate | None]:
    """Values are rounded to nine decimals, so that ties stay ties. None if a side is constant."""
    if len(x) < 3:
        return dict.fromkeys(NAMES)
    xs, x_rank = np.unique(x.round(9), return_inverse=True)
    ys, y_rank = np.unique(y.round(9), return_inverse=True)
    cells, cell = np.unique(x_rank * len(ys) + y_rank, return_inverse=True)
    cell_x, cell_y = np.divmod(cells, len(ys))
    prompt = codes(prompt)
    per_cell, per_x, per_y = (by_prompt(prompt, column) for column in (cell, x_rank, y_rank))
    plan = _discordance_plan(cell_y)

    def statistic(counts: Floats) -> Floats:
        weight, nx, ny = per_cell @ counts, per_x @ counts, per_y @ counts
        n = weight.sum(axis=0)
        untied_x, untied_y, untied = (n**2 - (w**2).sum(axis=0) for w in (nx, ny, weight))
        varies = (untied_x > 0) & (untied_y > 0)

        def pearson(a: Floats, b: Floats) -> Floats:
            spread = (nx * a**2).sum(axis=0) * (ny * b**2).sum(axis=0)
            joint = np.einsum("ij,ij,ij->j", weight, a[cell_x], b[cell_y])
            return ratio(joint, np.sqrt(spread) * varies)

        concordance = untied_x + untied_y - untied - 4 * _discordant(weight, plan)
        rows = [
            pearson(midranks(nx), midranks(ny)),
            ratio(concordance, np.sqrt(untied_x * untied_y)),
            pearson(xs[:, None] - xs @ nx / n, ys[:, None] - ys @ ny / n),
        ]
        return np.clip(np.vstack(rows), -1, 1)

    estimates = resample(statistic, int(prompt.max()) + 1, len(cells), seed, draws)
    return dict(zip(NAMES, estimates, strict=True))
