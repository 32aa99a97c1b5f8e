"""Prompts crossing a threshold of the search gap between two measurements."""

from dataclasses import dataclass

from scipy.special import bdtr

from annotate_app.stats.estimate import Floats, Mean, plain_mean

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Crossings:
    """Shares are percentages. Noise alone moves prompts both ways, so only the net counts."""

    before: float
    after: float
    change: Mean | None
    left: int
    entered: int
    mcnemar_p: float


def crossings(before: Floats, after: Floats, epsilon: float) -> Crossings:
    """Of the gaps above `epsilon`, with an exact two-sided McNemar test."""
    was, now = before > epsilon + TOLERANCE, after > epsilon + TOLERANCE
    left, entered = int((was & ~now).sum()), int((now & ~was).sum())
    return Crossings(
        before=100 * float(was.mean()),
        after=100 * float(now.mean()),
        change=plain_mean(100 * (now.astype(float) - was)),
        left=left,
        entered=entered,
        mcnemar_p=min(1.0, 2 * float(bdtr(min(left, entered), left + entered, 0.5))),
    )
