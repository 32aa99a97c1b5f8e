"""The images on which a judge and people differ most."""

import numpy as np

from annotate_app.report.findings.common import Json
from annotate_app.report.findings.scores import Scores

_ROWS_SHOWN = 2


def _widest_rows(scores: Scores, judge: str, image: int) -> list[Json]:
    rows = scores.rows[(scores.rows["image"] == image) & scores.rows["points"].notna()]
    people = rows[rows["rating"].isin(scores.independent["rating"])]
    judged = rows[~rows["human"] & (rows["rater"] == judge)]
    means = people.groupby("criterion")["points"].mean()
    judged = judged.assign(people=judged["criterion"].map(means)).dropna(subset="people")
    widest = np.argsort(-(judged["points"] - judged["people"]).abs().to_numpy(), kind="stable")
    return [
        {
            "criterion": row["criterion"],
            "text": scores.evidence.criteria.get(
                (row["prompt_id"], row["criterion"], row["version"])
            ),
            "component": row["component"],
            "judge_score": row["points"],
            "human_score": row["people"],
            "reason": row["reason"],
        }
        for row in judged.iloc[widest[:_ROWS_SHOWN]].to_dict("records")
    ]


def disagreements(scores: Scores, most: int) -> list[Json]:
    """For each judge with a scale, the widest gap first."""
    rated = scores.independent[scores.independent["overall"].notna()]
    human, found = scores.per_image(rated), []
    for judge in (name for name, scaled in scores.judges.items() if scaled):
        judged = scores.per_image(scores.by_judge(judge))
        gap = np.nan_to_num(np.abs(judged - human)).round(9)
        for image in np.argsort(-gap, kind="stable")[: min(most, np.count_nonzero(gap))]:
            about = scores.images.loc[image]
            found.append(
                {
                    "judge": judge,
                    **{key: about[key] for key in ("prompt_id", "system", "sample")},
                    "prompt": scores.evidence.prompts.get(str(about["prompt_id"])),
                    "judge_score": float(judged[image]),
                    "human_score": float(human[image]),
                    "ratings": sorted(rated.loc[rated["image"] == image, "overall"].tolist()),
                    "rows": _widest_rows(scores, judge, int(image)),
                }
            )
    return found
