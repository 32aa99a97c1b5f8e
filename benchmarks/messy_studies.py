"""How often a verdict is wrong or withheld, on stored studies with a random mix of troubles.

python -m benchmarks.messy_studies [STUDIES]
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from annotate_app.report.findings import find
from annotate_app.report.models import Contrast
from annotate_app.study.results.evidence import gather
from benchmarks.messy_study import Troubles, new_study, run

Scenario = Callable[[np.random.Generator], Troubles]
# Each trouble's range. A troubled study has each with a chance of one in three.
TROUBLES = {
    "missing_files": (0.05, 0.35),
    "judge_failures": (0.03, 0.15),
    "broken": (0.02, 0.2),
    "dodged": (0.2, 1),
    "yes_no": (0.04, 0.25),
}


def _size(rng: np.random.Generator) -> Troubles:
    return Troubles(
        prompts=int(rng.integers(100, 201)),
        rated=int(rng.integers(40, 101)),
        judge_bias=rng.uniform(0, 10),
    )


def troubled(rng: np.random.Generator) -> Troubles:
    """Draw a study with no true gain, and each trouble by chance."""
    drawn = {name: rng.uniform(*ends) for name, ends in TROUBLES.items() if rng.random() < 1 / 3}
    extra_sample = str(rng.choice(["", "before", "after"], p=[2 / 3, 1 / 6, 1 / 6]))
    return replace(_size(rng), extra_sample=extra_sample, **drawn)


def clean(rng: np.random.Generator) -> Troubles:
    """Draw a study with no trouble, and a true gain of up to 10 points."""
    return replace(_size(rng), gain=rng.uniform(0, 10))


def few_losses(rng: np.random.Generator) -> Troubles:
    """Draw the same, with 1% to 3% of its scores lost at random in each way."""
    return replace(clean(rng), at_random=rng.uniform(0.01, 0.03))


@dataclass(frozen=True)
class Result:
    troubles: Troubles
    contrast: Contrast

    @property
    def says_gain(self) -> bool:
        is_real = self.contrast.verdict in ("confirmed", "real_unverified")
        return is_real and self.contrast.direction == 1

    @property
    def covers(self) -> bool:
        interval = self.contrast.human_gain
        return interval.low <= self.troubles.gain <= interval.high


def audit(scenario: Scenario, scratch: Path, seed: int) -> Result:
    """Draw one study, store it, and return its contrast as the report finds it."""
    troubles = scenario(np.random.default_rng([seed, 1]))
    shared = scratch / str(os.getpid())
    with new_study(shared / "study", troubles, shared) as study:
        run(study, troubles, seed, shared)
        [contrast] = find(gather(study), most_disagreements=0).contrasts
    shutil.rmtree(shared / "study")
    return Result(troubles, contrast)


def show(label: str, results: list[Result]) -> None:
    given = [result for result in results if result.contrast.verdict]
    line = f"{label:<22}{len(results):>6} studies, {1 - len(given) / len(results):6.1%} withheld"
    if given:
        line += f", {np.mean([result.covers for result in given]):6.1%} covered"
    if not any(result.troubles.gain for result in results):
        line += f", {np.mean([result.says_gain for result in results]):5.1%} false gains"
    print(line, flush=True)


def main(studies: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:

        def results(scenario: Scenario, number: int) -> list[Result]:
            return list(pool.map(partial(audit, scenario, Path(scratch)), range(number)))

        messy = results(troubled, studies)
        show("Any mix of troubles", messy)
        for name in [*TROUBLES, "extra_sample"]:
            if with_it := [result for result in messy if getattr(result.troubles, name)]:
                show(f"  with {name}", with_it)
        show("No trouble", results(clean, studies // 5))
        show("A few random losses", results(few_losses, studies // 5))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
