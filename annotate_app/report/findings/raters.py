"""Each rater's habits, and alarms for the owner to weigh. Nothing here excludes anyone."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from annotate_app.evidence import Evidence, RaterFacts, pseudonym
from annotate_app.report.findings.common import Json, Warnings, estimate
from annotate_app.report.findings.scores import Scores, floats, ints
from annotate_app.stats.alt_test import mean_of_others
from annotate_app.stats.estimate import plain_mean
from annotate_app.stats.outlying_raters import MIN_IMAGES, out_of_step
from annotate_app.stats.ppi import helper_correlation

ALARMS = {
    "out_of_step": "agrees with the others far less than they agree among themselves",
    "straight_lining": "gives every row the same score far more often than the others",
    "fast": "takes under a third of the others' time per image",
    "gold": "misses gold answers more often than the pass mark allows",
    "repeat": "often answers a repeated image differently",
}
_CONSISTENT = 0.6  # share of repeated rows that should be close to the first answer


def panel_of(evidence: Evidence) -> dict[str, RaterFacts]:
    """From tables alone, raters are numbered by their first rating."""
    people = evidence.rows[evidence.rows["kind"] == "human"]
    simulated = people.groupby("rater", sort=False)["simulated"].any()
    return dict(evidence.raters) or {
        str(name): RaterFacts(pseudonym(number, flag), flag)
        for number, (name, flag) in enumerate(simulated.items(), 1)
    }


def _ratings(scores: Scores) -> pd.DataFrame:
    rated = scores.independent[scores.independent["overall"].notna()]
    rows = scores.answers.groupby("rating")["score"].agg(["count", "min", "max"])
    straight = (1.0 * (rows["min"] == rows["max"]))[rows["count"] >= 3]
    return rated.assign(
        others=mean_of_others(ints(rated, "image"), floats(rated, "overall")),
        straight=rated["rating"].map(straight),
    )


def _median(values: "pd.Series[float]") -> float:
    return float(values.median()) if values.notna().any() else np.nan


def _one(own: pd.DataFrame, rest: pd.DataFrame, facts: RaterFacts, pass_mark: float) -> Json:
    lead = (own["overall"] - own["others"]).groupby(own["prompt"]).mean()
    straight, seconds = own["straight"].mean(), _median(own["seconds"])
    marks = {"gold": pass_mark, "repeat": _CONSISTENT}
    alarms = {
        "straight_lining": own["straight"].count() >= MIN_IMAGES
        and straight >= 0.8
        and not rest["straight"].mean() > straight / 2,
        "fast": own["seconds"].count() >= MIN_IMAGES and seconds < _median(rest["seconds"]) / 3,
        **{
            use: bdtr(*facts.checks[use], mark) < 0.001
            for use, mark in marks.items()
            if use in facts.checks
        },
    }
    return {
        "name": facts.pseudonym,
        "simulated": facts.simulated,
        "exclusion": facts.exclusion,
        "images": len(own),
        "mean": own["overall"].mean(),
        "leniency": estimate(plain_mean(lead.to_numpy(dtype=float))),
        "with_others": helper_correlation(floats(own, "overall"), floats(own, "others")),
        "seconds": seconds,
        "straight_lining": straight,
        "checks": {
            use: {"share": hits / rows, "rows": rows} for use, (hits, rows) in facts.checks.items()
        },
        "alarms": [name for name, holds in alarms.items() if holds],
    }


def raters(scores: Scores, warnings: Warnings) -> list[Json]:
    """`scores` must hold the excluded raters too."""
    rated = _ratings(scores)
    apart = out_of_step(ints(rated, "image"), ints(rated, "who"), floats(rated, "overall"))
    rated, found = rated[["rater", "who", "prompt", "overall", "others", "straight", "seconds"]], []
    for name, facts in panel_of(scores.evidence).items():
        theirs = (rated["rater"] == name).to_numpy()
        one = _one(rated[theirs], rated[~theirs], facts, scores.evidence.pass_mark)
        one["alarms"] = ["out_of_step"] * bool(rated.loc[theirs, "who"].isin(apart).any()) + one[
            "alarms"
        ]
        if one["alarms"] and not facts.exclusion:
            warnings.add(f"{facts.pseudonym} {'; '.join(ALARMS[key] for key in one['alarms'])}.")
        found.append(one)
    return found
