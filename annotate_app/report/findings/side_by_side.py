"""Side by side: win rates, strengths, position bias, and the judges' picks."""

import numpy as np
import pandas as pd

from annotate_app.records import SCORED
from annotate_app.report.findings.common import (
    Json,
    Warnings,
    answers_to,
    estimate,
    nominal_agreement,
    share,
)
from annotate_app.report.findings.scores import Scores, floats, group_ids
from annotate_app.stats.bradley_terry import bradley_terry

_ALARM = 0.01  # two-sided, for position bias


def _in_order(rows: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    """With each pair as earlier and later, and `answer` as the later one's share of the win."""
    asked, order = set(scores.evidence.contrasts), scores.systems.index
    swapped = np.array(
        [
            (right, left) in asked or ((left, right) not in asked and order(right) < order(left))
            for left, right in zip(rows["system"], rows["other_system"], strict=True)
        ]
    )
    return rows.assign(
        left_won=rows["answer"],
        answer=rows["answer"].where(swapped, 1 - rows["answer"]),
        earlier=rows["other_system"].where(swapped, rows["system"]),
        later=rows["system"].where(swapped, rows["other_system"]),
    ).drop_duplicates(["prompt_id", "earlier", "later", "rater"], keep="last")


def _strengths(rows: pd.DataFrame, scores: Scores, warnings: Warnings) -> list[Json] | None:
    names = [name for name in scores.systems if name in {*rows["earlier"], *rows["later"]}]
    later, earlier = (
        pd.Index(names).get_indexer(pd.Index(rows[side])) for side in ("later", "earlier")
    )
    fitted = bradley_terry(group_ids(rows, "prompt_id"), later, earlier, floats(rows, "answer"))
    if isinstance(fitted, str):
        warnings.add(f"There are no Bradley-Terry strengths: {fitted}.")
        return None
    return [
        {"system": name, "strength": estimate(one)} for name, one in zip(names, fitted, strict=True)
    ]


def _judges(decided: pd.DataFrame, scores: Scores) -> Json:
    found = {}
    for name in scores.judges:
        overall = scores.by_judge(name).groupby(["prompt_id", "system", "sample"])["overall"].mean()
        left, right = (
            overall.reindex(
                pd.MultiIndex.from_frame(decided[["prompt_id", f"{side}system", f"{side}sample"]])
            ).to_numpy()
            for side in ("", "other_")
        )
        picks = ~np.isnan(left - right) & (left != right)
        same = decided.assign(same=1.0 * ((left > right) == (decided["left_won"] == 1)))
        found[name] = {
            "same_pick": share(same[picks], "same"),
            "judge_ties": int((left == right).sum()),
        }
    return found


def side_by_side(scores: Scores, warnings: Warnings) -> Json | None:
    if (answers := answers_to(scores.evidence, "compare", "system", "other_system")) is None:
        return None
    answers = _in_order(answers, scores)
    rows = answers[answers["state"] == SCORED]
    decided = rows[rows["answer"] != 0.5]
    strict = share(decided, "left_won", _ALARM)
    biased = bool(
        strict and strict["low"] is not None and not strict["low"] <= 0.5 <= strict["high"]
    )
    if strict and biased:
        warnings.add(
            f"Side by side, raters favour the {'left' if strict['value'] > 0.5 else 'right'} image. "
            "Sides are random, so this pulls win rates towards one half and favours no system."
        )
    return {
        "prompts": rows["prompt_id"].nunique(),
        "pairs": [
            {
                "earlier": earlier,
                "later": later,
                "win_rate": share(own),
                **{
                    k: int((own["answer"] == v).sum())
                    for k, v in (("wins", 1), ("ties", 0.5), ("losses", 0))
                },
            }
            for (earlier, later), own in sorted(
                rows.groupby(["earlier", "later"]),
                key=lambda pair: [*map(scores.systems.index, map(str, pair[0]))],
            )
        ],
        "strengths": None if rows.empty else _strengths(rows, scores, warnings),
        "left_share": share(decided, "left_won"),
        "position_bias": biased,
        "agreement": nominal_agreement(
            answers, ("earlier", "later"), [0, 0.5, 1], scores.evidence.seed
        ),
        "judges": _judges(decided, scores),
    }
