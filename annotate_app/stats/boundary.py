"""Prompts crossing a threshold of the search gap between two measurements."""

from dataclasses import dataclass

from scipy.special import bdtr

from annotate_app.stats.estimate import Floats, Mean, plain_mean

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Crossings:
    """How many prompts had a search gap above epsilon, before and after training.

    Noise alone moves prompts both ways, so only the net change counts.

    Attributes:
        before: The percentage of prompts above epsilon before.
        after: The same after.
        change: The paired difference of those percentages.
        left: The number of prompts that fell to epsilon or below.
        entered: The number that rose above it.
        mcnemar_p: The p-value for `left` and `entered` differing by more than chance.
    """

    before: float
    after: float
    change: Mean | None
    left: int
    entered: int
    mcnemar_p: float


def crossings(before: Floats, after: Floats, epsilon: float) -> Crossings:
    """Count the prompts that cross `epsilon`, with the exact two-sided test of McNemar (1947).

    Args:
        before: Each prompt's search gap in the earlier phase.
        after: The same prompts' gaps in the later phase.
        epsilon: The points that search must add for a prompt to count as helped.
    """
    was = before > epsilon + TOLERANCE
    now = after > epsilon + TOLERANCE
    left = int((was & ~now).sum())
    entered = int((now & ~was).sum())
    return Crossings(
        before=100 * float(was.mean()),
        after=100 * float(now.mean()),
        change=plain_mean(100 * (now.astype(float) - was)),
        left=left,
        entered=entered,
        mcnemar_p=min(1.0, 2 * float(bdtr(min(left, entered), left + entered, 0.5))),
    )
