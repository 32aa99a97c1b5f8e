"""What the findings of the review tasks share."""

import pandas as pd

from annotate_app.evidence import Evidence
from annotate_app.records import CANT_TELL, SCORED
from annotate_app.report.findings.scores import floats, group_ids
from annotate_app.report.findings.shape import Json, estimate, estimates
from annotate_app.stats.agreement import gwet, krippendorff_alpha
from annotate_app.stats.shares import clustered_share


def answers_to(evidence: Evidence, task: str, *unit: str) -> pd.DataFrame | None:
    """Each rater's last word on each question of each unit. None if nobody has done the task."""
    if (rows := evidence.reviews) is None:
        return None
    rows = rows[(rows["task"] == task) & ~rows["excluded"] & (rows["flag"] == "")]
    rows = rows.drop_duplicates(["prompt_id", *unit, "rater", "question"], keep="last")
    return None if rows.empty else rows


def share(rows: pd.DataFrame, column: str = "answer", alpha: float = 0.05) -> Json | None:
    rows = rows[rows[column].notna()]
    found = estimate(clustered_share(group_ids(rows, "prompt_id"), floats(rows, column), alpha))
    return found and found | {"n": len(rows)}


def nominal_agreement(
    rows: pd.DataFrame, unit: tuple[str, ...], categories: list[float], seed: int
) -> Json:
    scored = rows[rows["state"] == SCORED]
    ratings = (
        group_ids(scored, "prompt_id"),
        group_ids(scored, "prompt_id", *unit),
        floats(scored, "answer"),
    )
    chance_corrected = estimates(gwet(*ratings, categories, seed))
    return {
        "cant_tell": float((rows["state"] == CANT_TELL).mean()),
        "alpha": estimate(krippendorff_alpha(*ratings, "nominal", seed)),
        **{key: chance_corrected[key] for key in ("raw_agreement", "ac1")},
    }
