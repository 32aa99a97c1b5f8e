"""Agreement among raters: Krippendorff's alpha and Gwet's AC, with intervals over prompts.

A unit is the thing that raters agree or disagree on: an image, or one row of an image.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import krippendorff
import numpy as np
from scipy.sparse import csr_array

from annotate_app.stats.bootstrap import DRAWS, by_prompt, midranks, resample
from annotate_app.stats.estimate import (
    Estimate,
    Floats,
    Ints,
    codes,
    group_moments,
    merge_ties,
    ratio,
)

LEVELS = ("interval", "ordinal", "nominal")
# The krippendorff package makes arrays of units x values x values numbers. This many take 40 MB.
PACKAGE_LIMIT = 5_000_000


class _Statistic(NamedTuple):
    """The first and third arguments of `resample`."""

    compute: Callable[[Floats], Floats]
    width: int


@dataclass(frozen=True)
class _Ratings:
    """The ratings of units that have at least two. The last two arrays have an entry per unit."""

    prompt: Ints
    unit: Ints
    value: Floats
    unit_size: Floats
    unit_prompt: Ints

    @classmethod
    def pairable(cls, prompt: Ints, unit: Ints, value: Floats) -> "_Ratings | None":
        """Drop the units that have a single rating. Return None if that leaves nothing."""
        unit = codes(unit)
        keep = np.bincount(unit)[unit] > 1
        if not keep.any():
            return None
        prompt = codes(prompt[keep])
        unit = codes(unit[keep])
        unit_prompt = np.zeros(unit.max() + 1, dtype=np.intp)
        unit_prompt[unit] = prompt
        return cls(
            prompt, unit, merge_ties(value[keep]), np.bincount(unit).astype(float), unit_prompt
        )

    @property
    def prompts(self) -> int:
        return int(self.prompt.max()) + 1

    def per_prompt(self, per_unit: Floats) -> Floats:
        """Sum a quantity over each prompt's units."""
        return np.bincount(self.unit_prompt, per_unit).astype(float)

    def within(self) -> Floats:
        """Sum each unit's squared deviations from its mean, times m / (m - 1) for m ratings."""
        size, _, squares = group_moments(self.unit, self.value, len(self.unit_size))
        return squares * size / (size - 1)

    def value_counts(self) -> csr_array:
        """Count how often each unit got each distinct value, as a matrix of unit by value."""
        return csr_array((np.ones(len(self.unit)), (self.unit, codes(self.value))))

    def unlike_pairs(self) -> Floats:
        """Count each unit's ordered pairs of differing ratings, divided by m - 1 for m ratings."""
        alike: Floats = self.value_counts().power(2).sum(axis=1)
        return (self.unit_size**2 - alike) / (self.unit_size - 1)


def _interval_alpha(ratings: _Ratings) -> _Statistic:
    """Build interval alpha from four sums per prompt."""
    centred = ratings.value - ratings.value.mean()
    sums = [np.bincount(ratings.prompt, centred**power) for power in (0, 1, 2)]
    moments = np.vstack([*sums, ratings.per_prompt(ratings.within())])

    def compute(counts: Floats) -> Floats:
        n, total, squares, within = moments @ counts
        spread = squares - total**2 / n
        spread = np.where(spread > 1e-12 * squares, spread, 0)  # less is rounding error
        return 1 - ratio((n - 1) / n * within, spread)

    return _Statistic(compute, len(moments))


def _nominal_alpha(ratings: _Ratings) -> _Statistic:
    """Build nominal alpha from each prompt's counts of values and of differing pairs."""
    values = by_prompt(ratings.prompt, codes(ratings.value))
    unlike = ratings.per_prompt(ratings.unlike_pairs())

    def compute(counts: Floats) -> Floats:
        totals = values @ counts
        n = totals.sum(axis=0)
        return 1 - ratio((n - 1) * (unlike @ counts), n**2 - (totals**2).sum(axis=0))

    return _Statistic(compute, values.shape[0])


def _pairs_within(unit: Ints) -> tuple[Ints, Ints]:
    """Return the two positions of every pair of entries that share a unit. `unit` is sorted."""
    later_entries = np.searchsorted(unit, unit, side="right") - np.arange(len(unit)) - 1
    first = np.repeat(np.arange(len(unit)), later_entries)
    pairs_before = np.repeat(later_entries.cumsum() - later_entries, later_entries)
    second = first + 1 + np.arange(len(first)) - pairs_before
    return first, second


def _ordinal_alpha(ratings: _Ratings) -> _Statistic:
    """Build ordinal alpha as interval alpha on midranks, whose difference is its distance."""
    values = by_prompt(ratings.prompt, codes(ratings.value))
    distinct_values = values.shape[0]
    entries = ratings.value_counts().tocoo()
    unit, value = (np.asarray(axis, dtype=np.intp) for axis in entries.coords)
    first, second = _pairs_within(unit)
    value_pairs, value_pair = np.unique(
        value[first] * distinct_values + value[second], return_inverse=True
    )
    lower, upper = np.divmod(value_pairs, distinct_values)
    weight = entries.data[first] * entries.data[second] / (ratings.unit_size[unit[first]] - 1)
    coincidences = csr_array(
        (weight, (value_pair, ratings.unit_prompt[unit[first]])),
        shape=(len(value_pairs), ratings.prompts),
    )

    def compute(counts: Floats) -> Floats:
        totals = values @ counts
        n = totals.sum(axis=0)
        ranks = midranks(totals)
        within = ((coincidences @ counts) * (ranks[lower] - ranks[upper]) ** 2).sum(axis=0)
        return 1 - ratio((n - 1) / n * within, (totals * ranks**2).sum(axis=0))

    return _Statistic(compute, max(len(value_pairs), distinct_values))


def krippendorff_alpha(
    prompt: Ints, unit: Ints, value: Floats, level: str, seed: int = 0, draws: int = DRAWS
) -> Estimate | None:
    """Estimate Krippendorff's alpha, with a 95% interval from resampling prompts.

    The value comes from the `krippendorff` package, whose memory grows with the square of the
    number of distinct values. Scores too finely graded for it, and all resamples, use the
    equivalent forms above, which grow only with the number of ratings.

    Source: Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability".

    Args:
        prompt: Each rating's prompt.
        unit: Each rating's unit. A unit with a single rating is left out.
        value: Each rating's score.
        level: The level of measurement, one of `LEVELS`.
        seed: Fixes the resamples.
        draws: The number of resamples.

    Returns:
        Alpha, or None when no unit has two ratings or every rating is the same.
    """
    ratings = _Ratings.pairable(prompt, unit, value)
    if ratings is None or np.ptp(ratings.value) == 0:
        return None
    builders = {"interval": _interval_alpha, "ordinal": _ordinal_alpha, "nominal": _nominal_alpha}
    statistic = builders[level](ratings)
    alpha = resample(statistic.compute, ratings.prompts, statistic.width, seed, draws)[0]

    scale = np.unique(ratings.value)
    if alpha is None or len(ratings.unit_size) * len(scale) ** 2 > PACKAGE_LIMIT:
        return alpha
    from_package = krippendorff.alpha(
        value_counts=ratings.value_counts().toarray().astype(int),
        value_domain=scale,
        level_of_measurement=cast(Any, level),
    )
    return replace(alpha, value=float(from_package))


def gwet(
    prompt: Ints,
    unit: Ints,
    value: Floats,
    categories: Sequence[float],
    seed: int = 0,
    draws: int = DRAWS,
) -> dict[str, Estimate | None]:
    """Estimate raw agreement, Gwet's AC1, and his AC2 with quadratic weights.

    Unlike alpha, these stay high when raters agree and nearly every answer is the same.

    Source: Gwet (2008), "Computing inter-rater reliability and its variance in the presence of
    high agreement".

    Args:
        prompt: Each rating's prompt.
        unit: Each rating's unit. A unit with a single rating counts only towards how often each
            category is used, from which chance agreement follows.
        value: Each rating's score.
        categories: Every point of the scale, including those that nobody chose.
        seed: Fixes the resamples.
        draws: The number of resamples.

    Returns:
        `raw_agreement`, `ac1` and `ac2`, each with a 95% interval, or None where undefined.
    """
    names = ("raw_agreement", "ac1", "ac2")
    ratings = _Ratings.pairable(prompt, unit, value)
    if ratings is None:
        return dict.fromkeys(names)
    points = np.asarray(categories, dtype=float)
    q = len(points)
    span = np.ptp(points)
    size = ratings.unit_size
    exact = 1 - ratings.unlike_pairs() / size
    weighted = 1 - 2 * ratings.within() / size / span**2
    # Every rated prompt is resampled. One with only single ratings adds nothing to these sums.
    prompt = codes(prompt)
    unit = codes(unit)
    ratings_of_unit = np.bincount(unit)[unit]
    paired_prompts = np.unique(prompt[ratings_of_unit > 1])
    sums = np.zeros((3, prompt.max() + 1))
    sums[:, paired_prompts] = [
        ratings.per_prompt(row) for row in (np.ones(len(size)), exact, weighted)
    ]
    _, first_ratings = np.unique(unit, return_index=True)
    units_per_prompt = np.bincount(prompt[first_ratings])
    shares = by_prompt(prompt, codes(merge_ties(value)), 1 / ratings_of_unit)
    quadratic_weights = 1 - (np.subtract.outer(points, points) / span) ** 2
    total_weight = np.array([q, quadratic_weights.sum()])  # for AC1 and for AC2

    def compute(counts: Floats) -> Floats:
        totals = sums @ counts
        observed = ratio(totals[1:], totals[0])
        share = (shares @ counts) / (units_per_prompt @ counts)
        chance = np.outer(total_weight / (q * (q - 1)), (share * (1 - share)).sum(axis=0))
        return np.vstack([observed[0], ratio(observed - chance, 1 - chance)])

    if len(paired_prompts) < 2:
        draws = 0  # one prompt cannot show how agreement varies
    return dict(zip(names, resample(compute, len(units_per_prompt), q, seed, draws), strict=True))
