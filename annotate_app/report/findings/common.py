"""The shapes that findings share."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import pandas as pd

from annotate_app.errors import listing
from annotate_app.evidence import Evidence
from annotate_app.records import CANT_TELL, SCORED
from annotate_app.report.findings.scores import floats, group_ids
from annotate_app.stats.agreement import gwet, krippendorff_alpha
from annotate_app.stats.estimate import Estimate, Mean
from annotate_app.stats.proportions import clustered_share

Json = dict[str, Any]


def estimate(result: Estimate | Mean | None, alpha: float = 0.05) -> Json | None:
    if isinstance(result, Mean):
        result = result.interval(alpha)
    return None if result is None else asdict(result)


def estimates(results: dict[str, Estimate | None]) -> Json:
    return {name: estimate(result) for name, result in results.items()}


class Warnings:
    """Each message once, with everything that it concerns."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, message: str, subject: object = None) -> None:
        self._subjects[message] |= {} if subject is None else {str(subject): None}

    def to_list(self) -> list[str]:
        return [
            f"{message} This concerns: {listing(subjects, 6)}." if subjects else message
            for message, subjects in self._subjects.items()
        ]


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
