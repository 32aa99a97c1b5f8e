"""Side by side: win rates, strengths, position bias, and the judges' picks."""

import numpy as np
import pandas as pd

from annotate_app.records import SCORED
from annotate_app.report import models
from annotate_app.report.findings.common import (
    Warnings,
    answers_to,
    estimate,
    nominal_agreement,
    share,
)
from annotate_app.report.findings.scores import Scores, floats, group_ids
from annotate_app.stats.bradley_terry import bradley_terry

_BIAS_ALPHA = 0.01  # two-sided, for position bias


def _in_order(rows: pd.DataFrame, scores: Scores) -> pd.DataFrame:
    """Name each pair as earlier and later, and make `answer` the later one's share of the win.

    The order is that of the plan for side by side, or else of a contrast, or else of the systems.
    """
    later_of: dict[frozenset[str], str] = {}
    for pair in [*scores.evidence.side_by_side_pairs, *scores.evidence.contrasts]:
        later_of.setdefault(frozenset(pair), pair.later)

    def left_is_later(left: str, right: str) -> bool:
        if later := later_of.get(frozenset((left, right))):
            return left == later
        return scores.systems.index(right) < scores.systems.index(left)

    sides = zip(rows["system"], rows["other_system"], strict=True)
    swapped = np.array([left_is_later(left, right) for left, right in sides])
    return rows.assign(
        left_won=rows["answer"],
        answer=rows["answer"].where(swapped, 1 - rows["answer"]),
        earlier=rows["other_system"].where(swapped, rows["system"]),
        later=rows["system"].where(swapped, rows["other_system"]),
    ).drop_duplicates(["prompt_id", "earlier", "later", "rater"], keep="last")


def _pairs(rows: pd.DataFrame, scores: Scores) -> list[models.PairResult]:
    """Count the choices between each pair of systems, in the order of the systems."""
    pairs = [
        models.PairResult(
            earlier=str(earlier),
            later=str(later),
            win_rate=share(choices),
            wins=int((choices["answer"] == 1).sum()),
            ties=int((choices["answer"] == 0.5).sum()),
            losses=int((choices["answer"] == 0).sum()),
        )
        for (earlier, later), choices in rows.groupby(["earlier", "later"])
    ]
    position = scores.systems.index
    return sorted(pairs, key=lambda pair: (position(pair.earlier), position(pair.later)))


def _strengths(
    rows: pd.DataFrame, scores: Scores, warnings: Warnings
) -> list[models.Strength] | None:
    """Fit each system's Bradley-Terry strength, or warn and return None if that is impossible."""
    compared = set(rows["earlier"]) | set(rows["later"])
    names = [name for name in scores.systems if name in compared]
    later = pd.Index(names).get_indexer(pd.Index(rows["later"]))
    earlier = pd.Index(names).get_indexer(pd.Index(rows["earlier"]))
    fitted = bradley_terry(group_ids(rows, "prompt_id"), later, earlier, floats(rows, "answer"))
    if isinstance(fitted, str):
        warnings.add(f"There are no Bradley-Terry strengths: {fitted}.")
        return None
    return [
        models.Strength(system=name, strength=estimate(strength))
        for name, strength in zip(names, fitted, strict=True)
    ]


def _judge_picks(decided: pd.DataFrame, scores: Scores, judge: str) -> models.JudgePicks:
    """Count how often a judge scored higher the image that a rater chose."""
    overall = scores.by_judge(judge).groupby(["prompt_id", "system", "sample"])["overall"].mean()
    left_images = pd.MultiIndex.from_frame(decided[["prompt_id", "system", "sample"]])
    right_images = pd.MultiIndex.from_frame(decided[["prompt_id", "other_system", "other_sample"]])
    left = overall.reindex(left_images).to_numpy()
    right = overall.reindex(right_images).to_numpy()
    judge_picked = ~np.isnan(left - right) & (left != right)
    same_pick = (decided["left_won"] == 1) == (left > right)
    choices = decided.assign(same_pick=same_pick.astype(float))
    return models.JudgePicks(
        same_pick=share(choices[judge_picked], "same_pick"),
        judge_ties=int((left == right).sum()),
    )


def _favoured_side(decided: pd.DataFrame) -> str | None:
    """Return "left" or "right" if raters clearly favour that side, and otherwise None."""
    left_share = share(decided, "left_won", _BIAS_ALPHA)
    if left_share is None or left_share.low is None or left_share.high is None:
        return None
    if left_share.low <= 0.5 <= left_share.high:
        return None
    return "left" if left_share.value > 0.5 else "right"


def side_by_side(scores: Scores, warnings: Warnings) -> models.SideBySide | None:
    """Sum up the raters' choices between two images. Return None if there are none."""
    answers = answers_to(scores.evidence, "compare", "system", "other_system")
    if answers is None:
        return None
    answers = _in_order(answers, scores)
    rows = answers[answers["state"] == SCORED]
    decided = rows[rows["answer"] != 0.5]
    favoured_side = _favoured_side(decided)
    if favoured_side:
        warnings.add(
            f"Side by side, raters favour the {favoured_side} image. "
            "Sides are random, so this pulls win rates towards one half and favours no system."
        )
    seed = scores.evidence.seed
    return models.SideBySide(
        prompts=rows["prompt_id"].nunique(),
        pairs=_pairs(rows, scores),
        strengths=None if rows.empty else _strengths(rows, scores, warnings),
        left_share=share(decided, "left_won"),
        position_bias=favoured_side is not None,
        agreement=nominal_agreement(answers, ("earlier", "later"), [0, 0.5, 1], seed),
        judges={judge: _judge_picks(decided, scores, judge) for judge in scores.judges},
    )
