"""The seeded order of a sample, and the looks at which its verdicts may be read."""

import hashlib
import math

MIN_PROMPTS = 30  # below this, no verdict is given
ALPHA = 0.05
# By the number of looks, the error rate of each. They add up to ALPHA.
LOOK_ALPHAS = {1: (0.05,), 2: (0.01, 0.04), 3: (0.005, 0.005, 0.04)}


def lottery(seed: int, *names: str) -> bytes:
    """Return a sort key that shuffles names, the same way for the same seed.

    Adding or removing a name leaves the order of the others alone.
    """
    return hashlib.blake2b("\x00".join((str(seed), *names)).encode(), digest_size=16).digest()


def look_sizes(prompts: int, looks: int) -> list[int]:
    """Return the number of prompts at each look: evenly spaced, and ending with all of them."""
    return [math.ceil(prompts * number / looks) for number in range(1, looks + 1)]
