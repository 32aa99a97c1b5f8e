"""Agreement among raters: Krippendorff's alpha and Gwet's AC, with intervals over prompts.

Each function takes one entry per rating: its prompt, its unit (an image, or one row of an image)
and its value. Units with a single rating are dropped. Time and memory follow the number of
ratings, not the square of the number of distinct values.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from annotate_app.stats.bootstrap import DRAWS, by_prompt, midranks, resample
from annotate_app.stats.estimate import Estimate, Floats, Ints, codes, group_moments, ratio

LEVELS = ("interval", "ordinal", "nominal")
_Statistic = tuple[Callable[[Floats], Floats], int]  # as `resample` takes it, with its width


@dataclass(frozen=True)
class _Ratings:
    prompt: Ints
    unit: Ints
    value: Floats
    unit_size: Floats
    unit_prompt: Ints

    @classmethod
    def pairable(cls, prompt: Ints, unit: Ints, value: Floats) -> "_Ratings | None":
        unit = codes(unit)
        keep = np.bincount(unit)[unit] > 1
        if not keep.any():
            return None
        prompt, unit = codes(prompt[keep]), codes(unit[keep])
        unit_prompt = np.zeros(unit.max() + 1, dtype=np.intp)
        unit_prompt[unit] = prompt
        return cls(prompt, unit, value[keep].round(9), np.bincount(unit).astype(float), unit_prompt)

    @property
    def prompts(self) -> int:
        return int(self.prompt.max()) + 1

    def per_prompt(self, per_unit: Floats) -> Floats:
        return np.bincount(self.unit_prompt, per_unit).astype(float)

    def within(self) -> Floats:
        """Each unit's squared deviations from its mean, times m / (m - 1)."""
        size, _, squares = group_moments(self.unit, self.value, len(self.unit_size))
        return squares * size / (size - 1)

    def tallies(self) -> csr_array:
        """Unit x value counts."""
        return csr_array((np.ones(len(self.unit)), (self.unit, codes(self.value))))

    def unlike_pairs(self) -> Floats:
        """Each unit's ordered pairs of differing ratings, over m - 1."""
        alike: Floats = self.tallies().power(2).sum(axis=1)
        return (self.unit_size**2 - alike) / (self.unit_size - 1)


def _interval(ratings: _Ratings) -> _Statistic:
    centred = ratings.value - ratings.value.mean()
    sums = [np.bincount(ratings.prompt, centred**power) for power in (0, 1, 2)]
    moments = np.vstack([*sums, ratings.per_prompt(ratings.within())])

    def statistic(counts: Floats) -> Floats:
        n, total, squares, within = moments @ counts
        spread = squares - total**2 / n
        return 1 - ratio((n - 1) / n * within, np.where(spread > 1e-12 * squares, spread, 0))

    return statistic, 4


def _nominal(ratings: _Ratings) -> _Statistic:
    values = by_prompt(ratings.prompt, codes(ratings.value))
    unlike = ratings.per_prompt(ratings.unlike_pairs())

    def statistic(counts: Floats) -> Floats:
        totals = values @ counts
        n = totals.sum(axis=0)
        return 1 - ratio((n - 1) * (unlike @ counts), n**2 - (totals**2).sum(axis=0))

    return statistic, values.shape[0]


def _ordinal(ratings: _Ratings) -> _Statistic:
    """The ordinal distance is the difference of midranks, so this is interval alpha on those."""
    values = by_prompt(ratings.prompt, codes(ratings.value))
    tallies = ratings.tallies().tocoo()
    unit, value = (np.asarray(axis, dtype=np.intp) for axis in tallies.coords)
    # Every pair of distinct values within a unit: entries of one unit are adjacent.
    later = np.searchsorted(unit, unit, side="right") - np.arange(len(unit)) - 1
    first = np.repeat(np.arange(len(unit)), later)
    second = first + 1 + np.arange(len(first)) - np.repeat(later.cumsum() - later, later)
    kinds, kind = np.unique(value[first] * values.shape[0] + value[second], return_inverse=True)
    lower, upper = np.divmod(kinds, values.shape[0])
    weight = tallies.data[first] * tallies.data[second] / (ratings.unit_size[unit[first]] - 1)
    coincidences = csr_array(
        (weight, (kind, ratings.unit_prompt[unit[first]])), shape=(len(kinds), ratings.prompts)
    )

    def statistic(counts: Floats) -> Floats:
        totals = values @ counts
        n, ranks = totals.sum(axis=0), midranks(totals)
        within = ((coincidences @ counts) * (ranks[lower] - ranks[upper]) ** 2).sum(axis=0)
        return 1 - ratio((n - 1) / n * within, (totals * ranks**2).sum(axis=0))

    return statistic, max(len(kinds), values.shape[0])


def krippendorff_alpha(
    prompt: Ints, unit: Ints, value: Floats, level: str, seed: int = 0, draws: int = DRAWS
) -> Estimate | None:
    """None when no unit has two ratings, or when every rating is the same."""
    ratings = _Ratings.pairable(prompt, unit, value)
    if ratings is None or not np.ptp(ratings.value):
        return None
    build = {"interval": _interval, "ordinal": _ordinal, "nominal": _nominal}[level]
    statistic, width = build(ratings)
    return resample(statistic, ratings.prompts, width, seed, draws)[0]


def gwet(
    prompt: Ints,
    unit: Ints,
    value: Floats,
    categories: Sequence[float],
    seed: int = 0,
    draws: int = DRAWS,
) -> dict[str, Estimate | None]:
    """Raw agreement, AC1, and AC2 with quadratic weights, over all the declared categories.

    Unlike alpha, these stay high when raters agree and nearly every answer is the same.
    """
    names = ("raw_agreement", "ac1", "ac2")
    ratings = _Ratings.pairable(prompt, unit, value)
    if ratings is None:
        return dict.fromkeys(names)
    points, size = np.asarray(categories, dtype=float), ratings.unit_size
    span, q = np.ptp(points), len(points)
    exact = 1 - ratings.unlike_pairs() / size
    weighted = 1 - 2 * ratings.within() / size / span**2
    sums = np.vstack([ratings.per_prompt(row) for row in (np.ones(len(size)), exact, weighted)])
    shares = by_prompt(ratings.prompt, codes(ratings.value), 1 / size[ratings.unit])
    total_weight = np.array([q, (1 - (np.subtract.outer(points, points) / span) ** 2).sum()])

    def statistic(counts: Floats) -> Floats:
        totals = sums @ counts
        observed, share = totals[1:] / totals[0], (shares @ counts) / totals[0]
        chance = np.outer(total_weight / (q * (q - 1)), (share * (1 - share)).sum(axis=0))
        return np.vstack([observed[0], ratio(observed - chance, 1 - chance)])

    return dict(zip(names, resample(statistic, ratings.prompts, q, seed, draws), strict=True))
