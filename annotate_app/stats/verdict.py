"""From estimates to verdicts, with Holm's correction across one judge's contrasts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annotate_app.stats.estimate import Floats, Mean

CLAIMS = ("reversed", "inflated", "confirmed", "real_unverified", "missed")  # first to hold wins
NO_CLAIM = dict.fromkeys(CLAIMS, 1.0)


@dataclass(frozen=True)
class Verdict:
    name: str
    adjusted: dict[str, float]  # each claim's p-value after Holm


def direction(judge_gain: Mean) -> int:
    """1 or -1 where the judge's own 95% interval excludes zero, and otherwise 0."""
    interval = judge_gain.interval()
    return int((interval.low or 0) > 1e-9) - int((interval.high or 0) < -1e-9)


def claim_p_values(
    judge_gain: Mean, gain: Mean, inflation: Mean, favouritism: Mean | None, margin: float
) -> dict[str, float]:
    """Twice the largest one-sided p-value of each claim's conditions; 1 if it does not apply."""
    sign = direction(judge_gain)
    if not sign:
        return NO_CLAIM | {"missed": max(gain.p_two_sided(), inflation.p_two_sided())}
    if sign < 0:  # a loss is audited as the gain of the swapped systems
        gain, inflation, favouritism = -gain, -inflation, favouritism and -favouritism
    one_sided = {
        "reversed": gain.p_below(),
        "inflated": max(inflation.p_above(), favouritism.p_above() if favouritism else 1),
        "confirmed": max(gain.p_above(), inflation.p_below(margin)),
        "real_unverified": gain.p_above(),
    }
    return NO_CLAIM | {claim: min(1.0, 2 * p) for claim, p in one_sided.items()}


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def verdicts(p_values: Sequence[dict[str, float]], alphas: Sequence[float]) -> list[Verdict]:
    """One per contrast of a family, each at its own look's alpha."""
    adjusted = {claim: holm(np.array([p[claim] for p in p_values])) for claim in CLAIMS}
    found = []
    for index, alpha in enumerate(alphas):
        own = {claim: float(adjusted[claim][index]) for claim in CLAIMS}
        found.append(Verdict(next((c for c in CLAIMS if own[c] < alpha), "inconclusive"), own))
    return found
