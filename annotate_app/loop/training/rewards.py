"""The rewards of the reasoner's rollouts, and which rollouts are accepted. Scores are on 0-100.

Visual-CoG's outcome reward is the detector judge. Its process reward needs a masked-token
generator and a teacher model that the paper does not name, and is not offered.
"""

import pandas as pd

from annotate_app.api.export.trajectories import beats_its_group
from annotate_app.loop.judges.base import Question
from annotate_app.loop.training.config import Reward

# What the judge is asked about a rollout's rewrite and references, for the dual reward.
GATHERED = Question(
    0,
    "gathered",
    "These notes and pictures, with no image drawn yet, hold what is needed to draw the request correctly.",
)


def dual_reward(
    image_score: "pd.Series[float]", text_score: "pd.Series[float]", text_weight: float
) -> "pd.Series[float]":
    """Mix the image's score with the score of what was gathered (Gen-Searcher, arXiv 2603.28767)."""
    return (1 - text_weight) * image_score + text_weight * text_score


def reasoning_reward(
    rewritten: "pd.Series[float]", original: "pd.Series[float]"
) -> "pd.Series[float]":
    """Return what a rewrite gains over the original at one seed (Visual-CoG, arXiv 2508.18032)."""
    return rewritten - original


def decide(rollouts: pd.DataFrame, settings: Reward, unsearched_system: str) -> pd.DataFrame:
    """Return the rollouts with the columns `reward` and `accepted` filled in.

    A rollout is accepted if its reward beats the mean of its prompt. One that lacks a score is
    left out of that mean and of the result. `unsearched_system` drew from the original prompts.
    """
    prompt = rollouts["prompt_id"]
    reward = rollouts["score"]
    if settings.text_weight:
        reward = dual_reward(reward, rollouts["text_score"], settings.text_weight)
    if settings.against_original:
        is_original = rollouts["system"] == unsearched_system
        # A prompt has one original, so "max" only copies its reward to the prompt's other rows.
        original_reward = reward.where(is_original).groupby(prompt).transform("max")
        reward = reasoning_reward(reward, original_reward)
    accepted = beats_its_group(reward, prompt)
    if settings.against_original:
        # Subtracting alone changes no rank within a prompt, so a search must also gain something.
        accepted &= ~rollouts["searched"] | (reward > 0)
    return rollouts.assign(reward=reward, accepted=accepted)[reward.notna()]
