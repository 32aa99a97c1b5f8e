"""What the choice of raters does to a contrast."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from annotate_app.stats.estimate import Floats, Ints, Mean, codes, group_moments

MIN_PANEL = 5  # raters, to generalise beyond them


@dataclass(frozen=True)
class RaterTerm:
    """The variance that raters' differing tastes for a system add to a gain."""

    variance: float
    rank: int

    def widen(self, mean: Mean) -> Mean:
        """The same estimate for other raters like these, with Satterthwaite's degrees of freedom."""
        if not self.variance:
            return mean
        total = mean.se**2 + self.variance
        df = total**2 / (mean.se**4 / mean.df + self.variance**2 / self.rank)
        return Mean(mean.value, math.sqrt(total), df)


def rater_term(prompt: Ints, rater: Ints, difference: Floats) -> RaterTerm | None:
    """Fits difference = prompt + rater. None with a small panel, or too few shared prompts."""
    prompt, rater = codes(prompt), codes(rater)
    if not len(rater) or rater.max() + 1 < MIN_PANEL:
        return None
    size, mean, squares = group_moments(prompt, difference, int(prompt.max()) + 1)
    shared = csr_array((size[prompt] ** -0.5, (prompt, rater)))
    normal = np.diag(np.bincount(rater)) - (shared.T @ shared).toarray()
    eigenvalues, vectors = np.linalg.eigh(normal)
    estimable = eigenvalues > 1e-8
    projected = vectors.T @ np.bincount(rater, difference - mean[prompt])
    explained = float((projected[estimable] ** 2 / eigenvalues[estimable]).sum())
    rank, within = int(estimable.sum()), len(difference) - len(size)
    if not 0 < rank < within:
        return None
    error = (float(squares.sum()) - explained) / (within - rank)
    taste = max(0.0, (explained - rank * error) / within)
    share = np.bincount(rater, 1 / size[prompt]) / len(size)
    return RaterTerm(taste * float(share @ share), rank)


@dataclass(frozen=True)
class Imbalance:
    """How differently two systems were staffed, which lets leniency pass for a gain."""

    distance: float  # 0 with the same raters, 1 with separate groups
    persistence: float  # about 1 when it is chance, which the interval already covers

    @property
    def separate(self) -> bool:
        return self.distance >= 0.4 and self.persistence > 1.5

    @property
    def uneven(self) -> bool:
        return self.distance >= 0.1 and self.persistence > 5


def imbalance(prompt: Ints, rater: Ints, earlier: Floats, later: Floats) -> Imbalance:
    """From one entry per rater and prompt, on prompts where both images have some rating."""
    if not len(prompt):
        return Imbalance(0, 0)
    prompt = codes(prompt)
    before, after = (
        rated / np.bincount(prompt, rated)[prompt]
        for rated in (1.0 * ~np.isnan(earlier), 1.0 * ~np.isnan(later))
    )
    shift = after - before
    if not shift.any():
        return Imbalance(0, 0)
    net = np.bincount(rater, shift)
    distance = float(np.abs(net).sum() / 2 / (prompt.max() + 1))
    return Imbalance(distance, float(net @ net / (shift @ shift)))
