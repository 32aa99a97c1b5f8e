"""Which of a system's several samples can stand for those that people rated, with no plan to say."""

import numpy as np
import pandas as pd

from annotate_app.report.findings.scores import ints
from annotate_app.stats.estimate import Bools, plain_mean
from annotate_app.stats.sample_checks import had_its_chance


def _is_scored_differently(of_system: pd.DataFrame, some: Bools, alpha: float) -> bool:
    """Say whether a judge scores some of a system's images clearly above or below the others."""
    these = of_system[some].groupby("prompt")["overall"].mean()
    others = of_system[~some].groupby("prompt")["overall"].mean()
    gap = plain_mean((these - others).to_numpy(dtype=float))
    return gap is not None and not gap.interval(alpha).covers(0)


def like_the_rated_samples(judged: pd.DataFrame, rated: pd.DataFrame) -> Bools:
    """Mark the judge's ratings that can stand for the samples that people rated.

    Where people mostly rated certain samples of a system, say the first, the others stand in for
    those unless the judge scores them clearly higher or lower.
    """
    usable = np.ones(len(judged), dtype=bool)
    for column, rated_images in rated.groupby("column"):
        is_system = ints(judged, "column") == column
        of_system = judged[is_system]
        names = of_system["sample"].to_numpy()
        could_be_rated = of_system["prompt"].isin(rated_images["prompt"]).to_numpy()
        was_rated = of_system["image"].isin(rated_images["image"]).to_numpy()
        usually_rated = np.zeros(len(of_system), dtype=bool)
        for name in rated_images["sample"].unique():
            named = names == name
            if had_its_chance(named & could_be_rated, ~named & could_be_rated, was_rated):
                usually_rated |= named
        if _is_scored_differently(of_system, usually_rated, alpha=0.01):
            usable[is_system] = usually_rated
    return usable


def why_ambiguous(judged: pd.DataFrame, people: pd.DataFrame, system: str) -> str | None:
    """Return a reason if ratings of a system name no sample, and it matters which one they saw."""
    of_system = judged[judged["system"] == system]
    rated = people[people["system"] == system]
    if rated.empty or (rated["sample"] != "").any() or (of_system["sample"] == "").any():
        return None
    sizes = of_system["sample"].value_counts()
    for name in sizes.index[sizes > 1]:
        if _is_scored_differently(of_system, (of_system["sample"] == name).to_numpy(), alpha=0.001):
            return (
                f"The ratings of {system} name no sample, and the judge scores its sample {name} "
                "clearly unlike the others. Give the ratings a sample column, or keep only the "
                "judge's scores of the images that raters saw."
            )
    return None
