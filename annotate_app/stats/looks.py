"""Seeded order and planned looks."""

import hashlib

MIN_PROMPTS = 30  # below this, no verdict is given
ALPHA = 0.05
LOOK_ALPHAS = {1: (0.05,), 2: (0.01, 0.04), 3: (0.005, 0.005, 0.04)}


def lottery(seed: int, *names: str) -> bytes:
    """A sort key that shuffles. Adding or removing a name leaves the others' order alone."""
    return hashlib.blake2b("\x00".join((str(seed), *names)).encode(), digest_size=16).digest()


def look_sizes(prompts: int, looks: int) -> list[int]:
    """Evenly spaced prefixes of the sample, ending with all of it."""
    return [-(-prompts * number // looks) for number in range(1, looks + 1)]
