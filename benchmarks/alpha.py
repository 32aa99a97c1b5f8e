"""Alpha's bootstrap beside the `krippendorff` package in a loop, and its memory at scale.

python -m benchmarks.alpha
"""

import sys
import time

import krippendorff
import numpy as np

from annotate_app.stats.agreement import LEVELS, krippendorff_alpha
from annotate_app.stats.bootstrap import DRAWS
from benchmarks.common import cost
from benchmarks.simulate import Settings, draw

LOOPED = 200  # of the package's draws are timed, and the time is scaled up


def compare() -> None:
    ratings = draw(Settings(rated=200), np.random.default_rng(0)).human
    prompt, system, _ = np.indices(ratings.shape).reshape(3, -1)
    rng = np.random.default_rng(0)
    for level in LEVELS:
        start = time.perf_counter()
        krippendorff_alpha(prompt, prompt * 6 + system, ratings.ravel(), level)
        ours, start = time.perf_counter() - start, time.perf_counter()
        for _ in range(LOOPED):
            drawn = ratings[rng.integers(200, size=200)].reshape(-1, 2).T
            krippendorff.alpha(drawn, level_of_measurement=level)
        theirs = (time.perf_counter() - start) * DRAWS / LOOPED
        print(
            f"{level}: {1000 * ours:.0f} ms against {theirs:.1f} s, {theirs / ours:.0f} times faster"
        )


def large(level: str) -> None:
    rng = np.random.default_rng(0)
    value = (rng.integers(2400, size=(100_000, 1)) + rng.integers(-200, 200, (100_000, 2))).clip(
        0, 2399
    )
    unit = np.repeat(np.arange(100_000), 2)
    krippendorff_alpha(unit // 5, unit, value.ravel().astype(float), level)


if __name__ == "__main__":
    if sys.argv[1:]:
        large(sys.argv[1])
    else:
        print("200 prompts, 1,200 images, two ratings each, 2,000 draws")
        compare()
        print("100,000 images, 2,400 distinct scores, 2,000 draws")
        for level in LEVELS:
            print(
                "{}: {:.1f} s, {:.0f} MB".format(
                    level, *cost(sys.executable, "-m", "benchmarks.alpha", level)
                )
            )
