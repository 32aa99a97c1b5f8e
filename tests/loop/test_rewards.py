import pandas as pd
import pytest

from annotate_app.loop.training import rewards
from annotate_app.loop.training.config import Reward

ROLLOUTS = pd.DataFrame(
    {
        "prompt_id": ["p"] * 4 + ["tie"] * 2,
        "system": ["none", "a", "b", "c", "none", "a"],
        "searched": [False, True, True, True, False, True],
        "score": [60, 50, 0, 70, 0.1, 0.1],
        "text_score": [0, 100, 100, None, 30, 30],
    }
)


@pytest.mark.parametrize(
    ("reward", "values", "accepted"),
    [
        ({}, [60, 50, 0, 70, 0.1, 0.1], ["none", "a", "c"]),
        ({"text_weight": 0.5}, [30, 75, 50, 15.05, 15.05], ["a"]),
        ({"against_original": True}, [0, -10, -60, 10, 0, 0], ["none", "c"]),
    ],
)
def test_rewards_and_what_they_accept(reward, values, accepted):
    decided = rewards.decide(ROLLOUTS, Reward(**reward), "none")
    assert list(decided["reward"]) == pytest.approx(values)
    assert list(decided.loc[decided["accepted"], "system"]) == accepted
