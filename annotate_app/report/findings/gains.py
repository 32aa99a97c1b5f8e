"""One contrast's gains: by the judge, by people, and the difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from annotate_app.report.findings.common import Json, estimate
from annotate_app.report.findings.paired_scores import Paired, Panel
from annotate_app.stats.estimate import Floats, Mean, plain_mean
from annotate_app.stats.ppi import MIN_RATED, assisted_mean


@dataclass(frozen=True)
class Gains:
    """Per-prompt differences on the prompts that count. `x` is None with no judge."""

    x: Floats | None
    y: Floats
    scaled: bool

    @classmethod
    def of(
        cls, x: Floats | None, y: Floats, scaled: bool, keep: NDArray[np.bool_] | bool = True
    ) -> "Gains":
        counted = ~np.isnan(y if x is None else x) & keep
        return cls(None if x is None else x[counted], y[counted], scaled)

    @cached_property
    def rated(self) -> int:
        return int((~np.isnan(self.y)).sum())

    @cached_property
    def judge(self) -> Mean | None:
        return None if self.x is None else plain_mean(self.x)

    @cached_property
    def human(self) -> Mean | None:
        return plain_mean(self.y) if self.x is None else assisted_mean(self.x, self.y)

    @cached_property
    def inflation(self) -> Mean | None:
        # With too few prompts to assist, the two gains rest on different prompts.
        if self.x is None or not self.scaled or self.rated < min(MIN_RATED, len(self.x)):
            return None
        return assisted_mean(self.x, self.x - self.y)

    def to_json(self, alpha: float) -> Json:
        return {
            "prompts": len(self.y),
            "rated": self.rated,
            "judge_gain": estimate(self.judge, alpha),
            "human_gain": estimate(self.human, alpha),
            "inflation": estimate(self.inflation, alpha),
        }


def differences(
    panel: Panel, judge: str | None, earlier: int, later: int
) -> tuple[Floats | None, Paired]:
    """The judge's difference on each prompt, and people's scores on the prompts that have one."""
    paired = panel.paired(earlier, later)
    if judge is None:
        return None, paired
    x = panel.judge(judge)[:, later] - panel.judge(judge)[:, earlier]
    return x, paired.on(~np.isnan(x))
