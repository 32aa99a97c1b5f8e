"""Bradley-Terry strengths, with errors that allow for comparisons sharing a prompt."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from annotate_app.stats.estimate import Floats, Ints, Mean, codes


def bradley_terry(prompt: Ints, left: Ints, right: Ints, won: Floats) -> list[Mean] | str:
    """Each system's log-strength, summing to zero; or the reason that none exist.

    `won` is the left system's share of each comparison, so a tie is half a win for each.
    """
    systems = int(max(left.max(), right.max())) + 1
    wins = np.zeros((systems, systems))
    np.add.at(wins, (left, right), won)
    np.add.at(wins, (right, left), 1 - won)
    if connected_components(wins, connection="weak")[0] > 1:
        return "the comparisons do not connect all the systems"
    if connected_components(wins, connection="strong")[0] > 1:
        return "some systems never lost or never won against the rest, so their lead has no bound"

    design = np.eye(systems)[left] - np.eye(systems)[right]
    strength, centring = np.zeros(systems), np.full((systems, systems), 1 / systems)
    for _ in range(200):  # Newton's method
        expected = expit(design @ strength)
        information = design.T @ (design * (expected * (1 - expected))[:, None])
        inverse = np.linalg.inv(information + centring) - centring
        step = inverse @ design.T @ (won - expected)
        strength += step / max(1.0, float(np.abs(step).max()))
        if np.abs(step).max() < 1e-10:
            break

    prompt = codes(prompt)
    pull = np.zeros((prompts := int(prompt.max()) + 1, systems))
    np.add.at(pull, prompt, design * (won - expected)[:, None])
    spread = ((pull @ inverse) ** 2).sum(axis=0) * (
        prompts / (prompts - 1) if prompts > 1 else np.nan
    )
    return [
        Mean(float(s), float(v) ** 0.5, prompts - 1) for s, v in zip(strength, spread, strict=True)
    ]
