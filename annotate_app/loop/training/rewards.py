"""What a trajectory is worth. Scores are on 0-100.

Visual-CoG's outcome reward is the detector judge. Its process reward needs a masked-token
generator and a teacher model that the paper does not name, and is not offered.
"""

import pandas as pd

from annotate_app.api.export.trajectories import beats_its_group
from annotate_app.loop.judges.base import Question
from annotate_app.loop.training.config import Reward

GATHERED = Question(
    0,
    "gathered",
    "These notes and pictures, with no image drawn yet, hold what is needed to draw the request correctly.",
)


def dual(image: "pd.Series[float]", text: "pd.Series[float]", weight: float) -> "pd.Series[float]":
    """Gen-Searcher's (arXiv 2603.28767): the image's score, mixed with that of what was gathered."""
    return (1 - weight) * image + weight * text


def reasoning(rewritten: "pd.Series[float]", original: "pd.Series[float]") -> "pd.Series[float]":
    """Visual-CoG's (arXiv 2508.18032): what the rewrite gains over the original, at one seed."""
    return rewritten - original


def decide(rollouts: pd.DataFrame, settings: Reward, unsearched: str) -> pd.DataFrame:
    """Adds `reward` and `accepted`. A rollout that lacks a score is left out of its group."""
    reward = rollouts["score"]
    if settings.text_weight:
        reward = dual(reward, rollouts["text_score"], settings.text_weight)
    is_original, prompt = rollouts["system"] == unsearched, rollouts["prompt_id"]
    if settings.against_original:
        reward = reasoning(reward, reward.where(is_original).groupby(prompt).transform("max"))
    accepted = beats_its_group(reward, prompt)
    if settings.against_original:  # the shift alone would change no rank within a group
        accepted &= ~rollouts["searched"] | (reward > 0)
    return rollouts.assign(reward=reward, accepted=accepted)[reward.notna()]
