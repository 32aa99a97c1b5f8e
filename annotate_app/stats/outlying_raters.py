"""Which raters stand apart from the rest of the panel."""

import numpy as np

from annotate_app.stats.alt_test import mean_of_others
from annotate_app.stats.estimate import Floats, Ints, is_constant

MIN_IMAGES = 20
_Z = 3.1  # one-sided p of 0.001, since every rater is tested


def _correlation(own: Floats, others: Floats) -> tuple[float, int]:
    shared = ~np.isnan(others)
    if is_constant(own[shared]) or is_constant(others[shared]):
        return 0.0, int(shared.sum())
    return float(np.clip(np.corrcoef(own[shared], others[shared])[0, 1], -0.999, 0.999)), int(
        shared.sum()
    )


def out_of_step(image: Ints, rater: Ints, value: Floats) -> list[int]:
    """Raters who track the others less than half as well as the others track each other.

    The worst is set aside before the next is judged, so that their partners are not blamed. Of two
    raters who disagree, neither can be singled out.
    """
    found: list[int] = []
    while len(value):
        others = mean_of_others(image, value)
        own = {
            int(r): _correlation(value[rater == r], others[rater == r]) for r in np.unique(rater)
        }
        for r, n, suspect in sorted((r, n, who) for who, (r, n) in own.items() if n >= MIN_IMAGES)[
            :3
        ]:
            rest = rater != suspect
            panel, pairs = _correlation(value[rest], mean_of_others(image[rest], value[rest]))
            if pairs >= 2 * MIN_IMAGES and r < panel / 2:
                error = (1 / (n - 3) + 1 / (pairs / 2 - 3)) ** 0.5
                if np.arctanh(panel) - np.arctanh(r) > _Z * error:
                    break
        else:
            break
        found.append(suspect)
        image, rater, value = image[rest], rater[rest], value[rest]
    return found
