"""Scores that rarely differ, such as yes/no answers about two near checkpoints.

A sample can easily miss all the few prompts that differ. Its spread is then zero, and a plain t
interval claims a certainty that the sample cannot give.
"""

import numpy as np

from annotate_app.stats.estimate import Floats

MIN_DIFFERING = 10  # prompts, for their spread to be trusted


def rarely_differ(values: Floats) -> bool:
    """Say whether most values are the same, and fewer than `MIN_DIFFERING` are not.

    The common value is usually zero. NaN is left out.
    """
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return False
    commonest = int(np.unique(values.round(6), return_counts=True)[1].max())
    others = len(values) - commonest
    return others < min(MIN_DIFFERING, commonest)


def padding(x: Floats | None, y: Floats, step: float) -> float:
    """Return what to add to a sum of squares, so that an interval allows for unseen differences.

    It is as if two more prompts had differed, one each way: the remedy that Agresti and Min (2005)
    give for paired proportions. It applies where people's differences rarely differ from each
    other, or from the judge's.

    Args:
        x: The judge's difference on each prompt, in points, or None with no such judge.
        y: People's difference on each prompt, and NaN where it is unrated.
        step: The least that one answer can move an image's score: 100 for yes/no.
    """
    if rarely_differ(y) or (x is not None and rarely_differ(x - y)):
        return 2 * step**2
    return 0.0
