"""An estimate with its interval, and the t interval of a mean."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_ROUNDING_ERROR = 1e-9


@dataclass(frozen=True)
class Estimate:
    """One observation has a value and no interval."""

    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Mean:
    """A value with a t-distributed error. `se` is NaN where it cannot be estimated."""

    value: float
    se: float
    df: float

    def interval(self, alpha: float = 0.05) -> Estimate:
        if math.isnan(self.se):
            return Estimate(self.value)
        half = float(stdtrit(self.df, 1 - alpha / 2)) * self.se
        return Estimate(self.value, self.value - half, self.value + half)

    def p_above(self, bound: float = 0) -> float:
        """One-sided p-value for the claim that the truth is above `bound`."""
        if not self.se > _ROUNDING_ERROR:  # a zero or unknown error supports no claim
            return 1.0
        return float(stdtr(self.df, (bound - self.value) / self.se))

    def p_below(self, bound: float = 0) -> float:
        return (-self).p_above(-bound)

    def p_two_sided(self) -> float:
        return min(1.0, 2 * min(self.p_above(), self.p_below()))

    def __sub__(self, other: "Mean") -> "Mean":
        """Of independent samples, with the cautious choice of degrees of freedom."""
        return Mean(self.value - other.value, math.hypot(self.se, other.se), min(self.df, other.df))

    def __neg__(self) -> "Mean":
        return Mean(-self.value, self.se, self.df)


def plain_mean(values: Floats) -> Mean | None:
    """The mean of the values that are not NaN. Of paired differences, this is the paired t."""
    values = values[~np.isnan(values)]
    if not (n := len(values)):
        return None
    se = float(values.std(ddof=1)) / math.sqrt(n) if n > 1 else math.nan
    return Mean(float(values.mean()), se, n - 1)


def is_constant(values: Floats) -> bool:
    return not len(values) or bool(np.ptp(values) <= _ROUNDING_ERROR)


def codes(labels: NDArray[np.generic]) -> Ints:
    """Labels as 0, 1, 2, … in sorted order."""
    return np.unique(labels, return_inverse=True)[1]


def group_moments(group: Ints, values: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """Each group's count, mean and squared deviations, without NaN. An empty group's mean is NaN."""
    present = ~np.isnan(values)
    group, values = group[present], values[present]
    count = np.bincount(group, minlength=size).astype(float)
    mean = ratio(np.bincount(group, values, size), count)
    return count, mean, np.bincount(group, (values - mean[group]) ** 2, size).astype(float)


def noise_of_means(count: Floats, squares: Floats) -> Floats:
    """The variance of each group's mean, using the pooled variance for a group of one."""
    freedom = np.maximum(count - 1, 0)
    pooled = squares.sum() / freedom.sum() if freedom.any() else math.nan
    return ratio(np.where(count > 1, ratio(squares, freedom), pooled), count)


def ratio(top: NDArray[np.number], bottom: NDArray[np.number], floor: float = 0) -> Floats:
    """`top / bottom`, and NaN wherever `bottom` is not above `floor`."""
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=result, where=bottom > floor)
    return result
