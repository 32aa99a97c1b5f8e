"""One contrast's gains: by the judge, by people, and the difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from annotate_app.report import models
from annotate_app.report.findings.common import estimate
from annotate_app.report.findings.paired_scores import Paired, Panel
from annotate_app.stats.estimate import Floats, Mean, plain_mean
from annotate_app.stats.ppi import MIN_RATED, assisted_mean


@dataclass(frozen=True)
class Gains:
    """Each counted prompt's difference between two systems, and the gains that follow."""

    x: Floats | None  # by the judge; None with no judge
    y: Floats  # by people; NaN on unrated prompts
    scaled: bool  # whether the two are in the same units

    @classmethod
    def of(
        cls, x: Floats | None, y: Floats, scaled: bool, keep: NDArray[np.bool_] | bool = True
    ) -> "Gains":
        """Keep the prompts in `keep` that the judge scored, or with no judge that people rated."""
        if x is None:
            return cls(None, y[~np.isnan(y) & keep], scaled)
        counted = ~np.isnan(x) & keep
        return cls(x[counted], y[counted], scaled)

    @property
    def prompts(self) -> int:
        """Return the number of counted prompts."""
        return len(self.y)

    @cached_property
    def rated(self) -> int:
        """Return how many of the counted prompts people rated."""
        return int((~np.isnan(self.y)).sum())

    @cached_property
    def judge(self) -> Mean | None:
        """Return the judge's gain."""
        return None if self.x is None else plain_mean(self.x)

    @cached_property
    def human(self) -> Mean | None:
        """Return people's gain, made more precise by the judge's scores if there is a judge."""
        return plain_mean(self.y) if self.x is None else assisted_mean(self.x, self.y)

    @cached_property
    def inflation(self) -> Mean | None:
        """Return the judge's gain minus people's, or None where they cannot be compared."""
        # With too few prompts to assist, the two gains rest on different prompts.
        if self.x is None or not self.scaled or self.rated < min(MIN_RATED, len(self.x)):
            return None
        return assisted_mean(self.x, self.x - self.y)

    def to_model(self, alpha: float) -> models.Gains:
        """Return the three gains as the report's model, with intervals at `alpha`."""
        return models.Gains(
            prompts=self.prompts,
            rated=self.rated,
            judge_gain=estimate(self.judge, alpha),
            human_gain=estimate(self.human, alpha),
            inflation=estimate(self.inflation, alpha),
        )


def differences(
    panel: Panel, judge: str | None, earlier: int, later: int
) -> tuple[Floats | None, Paired]:
    """Return the judge's difference on each prompt, and people's scores where it has one."""
    paired = panel.paired(earlier, later)
    if judge is None:
        return None, paired
    x = panel.judge(judge)[:, later] - panel.judge(judge)[:, earlier]
    return x, paired.on(~np.isnan(x))
