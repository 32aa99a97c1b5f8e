"""Bradley-Terry strengths, with errors that allow for comparisons sharing a prompt."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from annotate_app.stats.estimate import Floats, Ints, Mean, codes


def bradley_terry(prompt: Ints, left: Ints, right: Ints, won: Floats) -> list[Mean] | str:
    """Estimate each system's strength from side-by-side votes, by maximum likelihood.

    Source: Bradley and Terry (1952), with the clustered sandwich errors of Liang and Zeger (1986).

    Args:
        prompt: Each vote's prompt.
        left: The system on the left, numbered from 0.
        right: The system on the right.
        won: The left system's share of the vote, so a tie is 0.5.

    Returns:
        Each system's log-strength, which sum to zero; or the reason that there are none.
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
    strength = np.zeros(systems)
    centring = np.full((systems, systems), 1 / systems)  # holds the sum at zero
    for _ in range(200):  # Newton's method
        expected = expit(design @ strength)
        information = design.T @ (design * (expected * (1 - expected))[:, None])
        inverse = np.linalg.inv(information + centring) - centring
        step = inverse @ design.T @ (won - expected)
        strength += step / max(1.0, float(np.abs(step).max()))
        if np.abs(step).max() < 1e-10:
            break

    prompt = codes(prompt)
    prompts = int(prompt.max()) + 1
    gradient_by_prompt = np.zeros((prompts, systems))
    np.add.at(gradient_by_prompt, prompt, design * (won - expected)[:, None])
    small_sample_factor = prompts / (prompts - 1) if prompts > 1 else np.nan
    variances = ((gradient_by_prompt @ inverse) ** 2).sum(axis=0) * small_sample_factor
    return [
        Mean(float(value), float(variance) ** 0.5, prompts - 1)
        for value, variance in zip(strength, variances, strict=True)
    ]
